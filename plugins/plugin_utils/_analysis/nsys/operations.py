# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Joins each piece of GPU work to the call that launched it, in the table temp.operations."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._formats.export import Export

KERNEL, GRAPH, UPLOAD, DOWNLOAD, ON_DEVICE = range(5)

_COPY_KINDS = (
    *("Unknown", "Host-to-Device", "Device-to-Host", "Host-to-Array", "Array-to-Host", "Array-to-Array"),
    *("Array-to-Device", "Device-to-Array", "Device-to-Device", "Host-to-Host", "Peer-to-Peer"),
    *("Unified Host-to-Device", "Unified Device-to-Host", "Unified Device-to-Device"),
)
_WHEN_KIND = " ".join(f"WHEN {number} THEN '{kind}'" for number, kind in enumerate(_COPY_KINDS))
# The names of operations, for a query.
COPY_NAME = f"'[CUDA memcpy ' || CASE copyKind {_WHEN_KIND} ELSE 'Unknown' END || ']'"
FILL_NAME = "'[CUDA memset]'"
GRAPH_NAME = "'Graph ' || graphId"

_COPY_KIND = (
    f"CASE WHEN copyKind IN (1, 3, 11) THEN {UPLOAD} WHEN copyKind IN (2, 4, 12) THEN {DOWNLOAD} ELSE {ON_DEVICE} END"
)
# Each source's kind and name.
_SOURCES = {
    "KERNEL": (KERNEL, "demangledName"),
    "GRAPH_TRACE": (GRAPH, GRAPH_NAME),
    "MEMCPY": (_COPY_KIND, COPY_NAME),
    "MEMSET": (ON_DEVICE, FILL_NAME),
}
_RUNTIME = "CUPTI_ACTIVITY_KIND_RUNTIME"
_CREATE = """
CREATE TEMP TABLE operations
(start, stop, kind, name, device, process, correlation, node, thread, call_start, call_stop, call_name, source_row)
"""
# Correlation ids are per process: alone, they pair one process's kernel with another's call.
_CREATE_CALLS = """
CREATE TEMP TABLE calls (correlation, process, thread, start, stop, name, PRIMARY KEY (correlation, process))
WITHOUT ROWID
"""
_FILL = """
INSERT INTO operations
SELECT work.start, work.end, {kind}, {name}, deviceId, globalPid >> 24, {correlation}, nullif({node}, 0),
    thread, calls.start, calls.stop, calls.name, work.rowid
FROM {table} AS work LEFT JOIN calls ON correlation = +{correlation} AND process = globalPid >> 24
"""


def join_operations(export: Export) -> None:
    export.rows(_CREATE)
    export.rows(_CREATE_CALLS)
    tables = {"CUPTI_ACTIVITY_KIND_" + source: parts for source, parts in _SOURCES.items()}
    if _RUNTIME in export.tables and not export.tables.isdisjoint(tables):
        calls = "INSERT OR IGNORE INTO calls SELECT {}, globalTid >> 24, globalTid, start, end, nameId FROM {}"
        export.rows(calls.format(export.column(_RUNTIME, "correlationId"), _RUNTIME))
    for table, (kind, name) in tables.items():
        if table in export.tables:
            correlation, node = export.column(table, "correlationId"), export.column(table, "graphNodeId")
            export.rows(_FILL.format(table=table, kind=kind, name=name, correlation=correlation, node=node))


# Stretches of time may overlap, as the work of several streams does.
Interval = tuple[int, int]


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """The same time, in order and with no overlap."""
    result: list[Interval] = []
    for start, stop in sorted(intervals):
        if not result or start > result[-1][1]:
            result.append((start, stop))
        elif stop > result[-1][1]:
            result[-1] = (result[-1][0], stop)
    return result


def covered_ns(intervals: list[Interval]) -> int:
    if len(intervals) == 1:
        return intervals[0][1] - intervals[0][0]
    return sum(stop - start for start, stop in merged(intervals))
