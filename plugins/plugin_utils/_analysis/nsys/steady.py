# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the steady part of a run, which is the repeated work after the loading, and each range's warm-up."""

from __future__ import annotations

import itertools
from array import array

from ....module_utils._formats.export import Export
from ..parts import Row
from ..tensorrt import INFERENCE
from .analysis import Analysis
from .operations import GRAPH

_REPEATS = 3
# Work that takes this share of the largest is part of the steady work too, so an earlier phase is not called loading.
_SHARE = 0.1


def find_steady_part(analysis: Analysis) -> None:
    export = analysis.export
    # Building an engine runs the same kernels as using it, so TensorRT's own word counts first.
    inferences = _inferences(export) if "nvtx" in analysis.queries else None
    on_gpu = inferences or _repeated(export, f"SELECT * FROM operations WHERE kind <= {GRAPH}")
    if on_gpu:
        analysis.steady = on_gpu[0], max(on_gpu[1], export.value("SELECT max(stop) FROM operations") or 0)
    elif "nvtx" in analysis.queries:
        analysis.steady = _repeated(export, "SELECT * FROM temp.ranges WHERE NOT is_open")


def _inferences(export: Export) -> tuple[int, int] | None:
    query = "SELECT min(start), max(stop) FROM temp.ranges WHERE name GLOB ? OR name GLOB ?"
    start, stop = export.rows(query, INFERENCE + "enqueue*", INFERENCE + "execute*").fetchone()
    return None if start is None else (start, stop)


def _repeated(export: Export, events: str) -> tuple[int, int] | None:
    query = (
        "SELECT sum(stop - start), min(start), max(stop) FROM ({}) GROUP BY name HAVING count(*) >= ? "
        "ORDER BY 1 DESC LIMIT 100"
    )
    names = export.rows(query.format(events), _REPEATS).fetchall()
    major = [(start, stop) for total, start, stop in names if total >= _SHARE * names[0][0]]
    return (min(start for start, _ in major), max(stop for _, stop in major)) if major else None


def mark_warmup(export: Export, calls: int) -> bool:
    """A range with no further call, such as one around loading, is kept. Says whether any call was left out."""
    ordered = export.rows("SELECT name, globalTid >> 24, rowid FROM temp.ranges WHERE NOT is_open ORDER BY 1, 2, 3")
    marked = array("q")
    for _, rows in itertools.groupby(ordered, key=lambda row: row[:2]):
        first = [row[2] for row in itertools.islice(rows, calls + 1)]
        marked.extend(first[:calls] if len(first) > calls else ())
    export.insert("UPDATE temp.ranges SET is_warmup = 1 WHERE rowid = ?", zip(marked))
    return bool(marked)


def count_warmup(export: Export, rows: list[Row]) -> None:
    """Note in each range's row how many calls it leaves out."""
    left_out = dict(export.rows("SELECT name, count(*) FROM temp.ranges WHERE is_warmup GROUP BY 1"))
    for row in rows:
        row["warmup_calls"] = left_out.get(row["name"], 0)
