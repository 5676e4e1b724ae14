# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Adds self time, GPU time and the time between starts to the NVTX ranges, and finds the TensorRT layers."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from typing import Any

from ..durations import blank_row
from ..parts import Row
from ..summary import MAX_NAMES
from .analysis import Analysis
from .events import timings
from .graph_nodes import GraphNodes
from .nesting import ENDLESS, Nesting
from .range_figures import Layers, RangeFigures, extend_row

_MOST_FOLLOWED = 10 * MAX_NAMES
_MOST_ONLY_OPEN = 200
_PID = 0xFFFFFF
_RANGES = "SELECT name, start, stop, globalTid, changes_thread, is_warmup, is_open FROM temp.ranges ORDER BY rowid"
_LAUNCHES = (
    "SELECT call_start, thread, call_stop, node IS NOT NULL, start, stop, kind, name FROM operations "
    "WHERE thread IS NOT NULL ORDER BY call_start"
)

# By name, then by process.
Figures = dict[str, dict[int, RangeFigures]]


def analyse_ranges(analysis: Analysis) -> None:
    if "nvtx" not in analysis.queries:
        return
    summary, layers, nodes = analysis.summary, Layers(analysis.sampled), GraphNodes(analysis.export)
    summary.tables["nvtx"] += (blank_row(name, 0, 0) for name in _only_open_names(analysis))
    figures: Figures = {name: {} for name in _followed_names(analysis)}
    _follow(analysis, figures, Nesting(layers), nodes)
    nodes.attribute(lambda process, name: figures.get(name, {}).get(process & _PID), layers)
    summary.set_rows("layers", layers.rows(analysis.export))
    analysis.explained_ns = layers.explained_ns
    _list_gpu_ranges(analysis, figures)
    _extend_processes(analysis, figures)
    for row in summary.tables["nvtx"]:
        _extend(analysis, row, list(figures[row["name"]].values()))


def _extend_processes(analysis: Analysis, figures: Figures) -> None:
    for name, parts in figures.items():
        for process, part in parts.items():
            if not part.has_whole_calls:
                analysis.rows_of(process, "nvtx").append(blank_row(name, 0, 0))
    for process, tables in analysis.by_process.items():
        rows = tables.get("nvtx", [])
        for index, row in enumerate(rows):
            parts = figures.get(row["name"], {})
            if process in parts:
                # Where one process has all whole calls, its rows are the summary's own.
                rows[index] = row.copy() if len(parts) > 1 else row
                _extend(analysis, rows[index], [parts[process]])


def _extend(analysis: Analysis, row: Row, parts: list[RangeFigures]) -> None:
    if parts and "self_ns" not in row:
        extend_row(row, parts, analysis.steady, analysis.sampled)


def _only_open_names(analysis: Analysis) -> list[str]:
    query = (
        "SELECT name FROM temp.ranges WHERE name IN (SELECT name FROM temp.ranges WHERE is_open) "
        "GROUP BY name HAVING min(is_open) ORDER BY max(stop - start) DESC, name LIMIT ?"
    )
    return [name for (name,) in analysis.export.rows(query, _MOST_ONLY_OPEN)]


def _followed_names(analysis: Analysis) -> list[str]:
    names = [row["name"] for row in analysis.summary.tables["nvtx"]]
    if "nvtx" in analysis.summary.omitted:
        query = "SELECT name FROM temp.ranges GROUP BY name ORDER BY sum(stop - start) DESC LIMIT ?"
        names += [name for (name,) in analysis.export.rows(query, _MOST_FOLLOWED)]
    return names


def _follow(analysis: Analysis, figures: Figures, nesting: Nesting, nodes: GraphNodes) -> None:
    export = analysis.export
    launches: Iterator[Any] = export.rows(_LAUNCHES)
    if nodes.captures:
        launches = heapq.merge(launches, nodes.captures, key=lambda event: event[0])
    # The last row stands for the end of time.
    last = ("", ENDLESS, 0, 0, 0, 1, 0)
    ranges = itertools.chain(export.rows(_RANGES), [last])
    launch = next(launches, None)
    for name, start, stop, thread, changes_thread, is_warmup, is_open in ranges:
        while launch and launch[0] < start:
            if len(launch) == 3:
                nodes.ranges[launch[2]] = nesting.around(launch[1], launch[0])
            else:
                nesting.launch(launch[1], launch[0], launch[2], launch[4:], launch[3])
            launch = next(launches, None)
        own, by_process = None, None if is_warmup else figures.get(name)
        if by_process is not None:
            process = (thread or 0) >> 24 & _PID
            if process not in by_process:
                by_process[process] = RangeFigures(analysis.sampled, analysis.end.expected_until(process))
            own = by_process[process]
        parent = None
        if not changes_thread:
            # One that is open at the end encloses all that follows, however short it is known to be.
            until = ENDLESS if is_open and start else stop
            parent = nesting.open(name, start, until, thread, None if is_open else own)
        if own:
            (own.add_open_call if is_open else own.add_call)(start, stop, parent)
    nesting.finish()


def _list_gpu_ranges(analysis: Analysis, figures: Figures) -> None:
    """A range that takes too little host time to be listed may still launch much."""
    summary, export = analysis.summary, analysis.export
    listed = {row["name"] for row in summary.tables["nvtx"]}
    busy = {name: sum(part.gpu_busy_ns for part in parts.values()) for name, parts in figures.items()}
    wanted = [name for name in heapq.nlargest(MAX_NAMES, busy, key=busy.__getitem__) if busy[name]]
    if listed.issuperset(wanted):
        return
    export.rows("CREATE TEMP TABLE wanted (name PRIMARY KEY)")
    export.insert("INSERT INTO wanted VALUES (?)", ((name,) for name in wanted if name not in listed))
    rows, _, _ = timings(export, "SELECT * FROM ({}) WHERE name IN wanted".format(analysis.queries["nvtx"]))
    summary.tables["nvtx"] += rows
    omitted = summary.omitted["nvtx"]
    omitted["names"] -= len(rows)
    omitted["count"] -= sum(row["count"] for row in rows)
    omitted["total_ns"] -= sum(row["total_ns"] for row in rows)
