# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the steady part of a run: the repeated work, without the loading before it."""

from typing import Optional, Tuple

from .analysis import Analysis
from .export import Export
from .operations import GRAPH
from .tensorrt import INFERENCE

_REPEATS = 3
# Work that takes this share of the largest is part of the steady work too, so an earlier phase is not called loading.
_SHARE = 0.1


def find_steady_part(analysis: Analysis) -> None:
    export = analysis.export
    # Building an engine runs the same kernels as using it, so TensorRT's own word counts first.
    inferences = _inferences(export) if "nvtx" in analysis.queries else None
    on_gpu = inferences or _repeated(export, "SELECT * FROM operations WHERE kind <= {}".format(GRAPH))
    if on_gpu:
        analysis.steady = on_gpu[0], max(on_gpu[1], export.value("SELECT max(stop) FROM operations") or 0)
    elif "nvtx" in analysis.queries:
        analysis.steady = _repeated(export, "SELECT * FROM temp.ranges WHERE NOT is_open")


def _inferences(export: Export) -> Optional[Tuple[int, int]]:
    query = "SELECT min(start), max(stop) FROM temp.ranges WHERE name GLOB ? OR name GLOB ?"
    start, stop = export.rows(query, INFERENCE + "enqueue*", INFERENCE + "execute*").fetchone()
    return None if start is None else (start, stop)


def _repeated(export: Export, events: str) -> Optional[Tuple[int, int]]:
    query = (
        "SELECT sum(stop - start), min(start), max(stop) FROM ({}) GROUP BY name HAVING count(*) >= ? "
        "ORDER BY 1 DESC LIMIT 100"
    )
    names = export.rows(query.format(events), _REPEATS).fetchall()
    major = [(start, stop) for total, start, stop in names if total >= _SHARE * names[0][0]]
    return (min(start for start, _ in major), max(stop for _, stop in major)) if major else None
