# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The timed events of an export, named and counted as `nsys stats` does."""

import itertools
from typing import Dict, List, NamedTuple, Optional, Union

from ..._reports.summary import MAX_NAMES, timing_row
from ..._typing import Json
from .export import Export

# Each query gives name, start, stop, process and lane: a stream of a GPU, or a thread.
_ON_GPU = (
    "start, end AS stop, (globalPid >> 24) & 0xFFFFFF AS process, 'GPU ' || deviceId || ' stream ' || streamId AS lane"
)
_ON_THREAD = "(globalTid >> 24) & 0xFFFFFF AS process, 'thread ' || (globalTid & 0xFFFFFF) AS lane"

_COPY_KINDS = (
    "Unknown",
    "Host-to-Device",
    "Device-to-Host",
    "Host-to-Array",
    "Array-to-Host",
    "Array-to-Array",
    "Array-to-Device",
    "Device-to-Array",
    "Device-to-Device",
    "Host-to-Host",
    "Peer-to-Peer",
    "Unified Host-to-Device",
    "Unified Device-to-Host",
    "Unified Device-to-Device",
)
_COPY_NAME = "'[CUDA memcpy ' || CASE copyKind {} ELSE 'Unknown' END || ']'".format(
    " ".join("WHEN {} THEN '{}'".format(*kind) for kind in enumerate(_COPY_KINDS))
)

# cudaMalloc_v3020 is cudaMalloc.
_API_NAME = "CASE substr(value, -6, 2) WHEN '_v' THEN substr(value, 1, length(value) - 6) ELSE value END"
# The other classes are the profiler's own markers.
_OSRT_CALL = 27
_NVTX_RANGES = "59, 60, 70, 71"
_NVTX_DOMAIN_CREATED = 75

_NVTX_DOMAINS = """
INSERT OR IGNORE INTO temp.domains
SELECT domainId, (globalTid >> 24) & 0xFFFFFF, coalesce(value, text)
FROM NVTX_EVENTS LEFT JOIN StringIds ON StringIds.id = textId WHERE eventType = {}
""".format(_NVTX_DOMAIN_CREATED)

# A range that never closed ends with the last NVTX event.
_NVTX = """
SELECT coalesce(nullif(domain, '') || ':', '') || coalesce(value, text, '') AS name, start,
    coalesce(end, (SELECT max(coalesce(end, start)) FROM NVTX_EVENTS)) AS stop, {}
FROM NVTX_EVENTS
LEFT JOIN StringIds ON StringIds.id = textId
LEFT JOIN temp.domains ON domains.id = domainId AND domains.pid = (globalTid >> 24) & 0xFFFFFF
WHERE eventType IN ({})
""".format(_ON_THREAD, _NVTX_RANGES)

_CALLS = "SELECT {} AS name, start, end AS stop, " + _ON_THREAD + " FROM {} JOIN StringIds ON StringIds.id = nameId"
_GPU_WORK = "SELECT {} AS name, " + _ON_GPU + " FROM {}"


class _Source(NamedTuple):
    summary_table: str
    table: str
    query: str


def _gpu_work(summary_table: str, kind: str, name: str) -> _Source:
    table = "CUPTI_ACTIVITY_KIND_" + kind
    return _Source(summary_table, table, _GPU_WORK.format(name, table))


_SOURCES = (
    # Kernel names run to kilobytes, so they stay ids while events are sorted.
    _gpu_work("kernels", "KERNEL", "demangledName"),
    _gpu_work("graphs", "GRAPH_TRACE", "'Graph ' || graphId"),
    _gpu_work("memcpy", "MEMCPY", _COPY_NAME),
    _gpu_work("memcpy", "MEMSET", "'[CUDA memset]'"),
    _Source("nvtx", "NVTX_EVENTS", _NVTX),
    _Source("cuda_api", "CUPTI_ACTIVITY_KIND_RUNTIME", _CALLS.format(_API_NAME, "CUPTI_ACTIVITY_KIND_RUNTIME")),
    _Source("osrt", "OSRT_API", _CALLS.format("value", "OSRT_API") + " WHERE eventClass = {}".format(_OSRT_CALL)),
)


class Timings(NamedTuple):
    rows: List[Json]
    # What the names beyond MAX_NAMES add up to, if there are any.
    omitted: Optional[Json]

    def events(self) -> int:
        return sum(row["count"] for row in [*self.rows, self.omitted] if row)


def event_queries(export: Export) -> Dict[str, str]:
    """A query for each of the summary's tables of which the export has events."""
    if "NVTX_EVENTS" in export.tables:
        export.rows("CREATE TEMP TABLE IF NOT EXISTS domains (id INTEGER, pid INTEGER, domain, PRIMARY KEY (id, pid))")
        export.rows(_NVTX_DOMAINS)
    parts: Dict[str, List[str]] = {}
    for source in _SOURCES:
        if source.table in export.tables:
            parts.setdefault(source.summary_table, []).append(source.query)
    return {name: " UNION ALL ".join(queries) for name, queries in parts.items()}


def name_of(export: Export, name: Union[int, str]) -> str:
    return export.string(name) if isinstance(name, int) else str(name)


def timings(export: Export, events: str) -> Timings:
    """The statistics of the names that took the most time. SQLite sorts; Python sees one event at a time."""
    export.rows("DROP TABLE IF EXISTS temp.totals")
    export.rows("DROP TABLE IF EXISTS temp.kept")
    export.rows(
        "CREATE TEMP TABLE totals AS SELECT name, count(*) AS events, sum(stop - start) AS total "
        "FROM ({}) GROUP BY name".format(events)
    )
    export.rows("CREATE TEMP TABLE kept (place INTEGER PRIMARY KEY, name UNIQUE, events)")
    export.rows(
        "INSERT INTO kept (name, events) SELECT name, events FROM totals ORDER BY total DESC, name LIMIT ?", MAX_NAMES
    )
    kept = export.rows("SELECT name, events FROM kept ORDER BY place").fetchall()
    # CROSS JOIN and the plus sign keep SQLite to one scan of the events, with an index on the names.
    ordered = export.rows(
        "SELECT stop - start FROM ({}) AS event CROSS JOIN kept ON kept.name = +event.name ORDER BY place, 1".format(
            events
        )
    )
    durations = itertools.chain.from_iterable(ordered)
    rows = [timing_row(name_of(export, name), count, itertools.islice(durations, count)) for name, count in kept]
    ordered.close()
    rest = "SELECT count(*), sum(events), sum(total) FROM totals WHERE name NOT IN (SELECT name FROM kept)"
    ((names, count, total),) = export.rows(rest).fetchall()
    return Timings(rows, {"names": names, "count": count, "total_ns": total} if names else None)
