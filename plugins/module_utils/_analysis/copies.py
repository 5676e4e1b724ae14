# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The sizes and rates of copies, and the slow ways of copying that the calls prove."""

from typing import cast

from .._records.summary import rate
from .._typing import Json
from .analysis import Analysis
from .operations import DOWNLOAD, UPLOAD
from .tables.memcpy import COPY_NAME

_COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
_FILLS = "CUPTI_ACTIVITY_KIND_MEMSET"
_PAGEABLE = "(srcKind = 0 OR dstKind = 0)"
_ASYNC = "call.value GLOB 'cu*Memcpy*Async*'"
# CUDA returns at once from an upload of up to 64 KiB.
_BLOCKS = "call.value GLOB 'cu*Memcpy*' AND NOT {} AND NOT (kind = {} AND bytes <= 65536)".format(_ASYNC, UPLOAD)
_ADVICE = {"pageable_copies": "{} AND {}".format(_ASYNC, _PAGEABLE), "blocking_copies": _BLOCKS}
_TALLY = """
SELECT count(*), sum(copy.end - copy.start), sum((copy.end - copy.start) * (copy.start >= ?)), sum(bytes)
FROM operations CROSS JOIN {} AS copy ON copy.rowid = source_row CROSS JOIN StringIds AS call ON call.id = call_name
WHERE kind IN ({}, {}) AND {{}}
""".format(_COPIES, UPLOAD, DOWNLOAD)


def analyse_copies(analysis: Analysis) -> None:
    export = analysis.export
    rows = {row["name"]: cast(Json, row) for row in analysis.summary.timings["memcpy"]}
    for table, name in ((_COPIES, COPY_NAME), (_FILLS, "'[CUDA memset]'")):
        if export.column(table, "bytes") != "NULL":
            for kind, size in export.rows("SELECT {}, sum(bytes) FROM {} GROUP BY 1".format(name, table)):
                rows[kind].update(bytes=size, bytes_per_s=rate(size, rows[kind]["total_ns"]))
    if export.column(_COPIES, "srcKind") == "NULL":
        return
    for name, condition in _ADVICE.items():
        steady_start = analysis.steady[0] if analysis.steady else 0
        count, total, steady, size = export.rows(_TALLY.format(condition), steady_start).fetchone()
        if count:
            figures = {"count": count, "total_ns": total, "steady_ns": steady, "bytes": size}
            analysis.summary.advice.append({"name": name, **figures})
