# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Joins each piece of GPU work to the call that launched it, in the table temp.operations."""

from .export import Export
from .tables.memcpy import COPY_NAME

KERNEL, GRAPH, UPLOAD, DOWNLOAD, ON_DEVICE = range(5)

_COPY_KIND = "CASE WHEN copyKind IN (1, 3, 11) THEN {} WHEN copyKind IN (2, 4, 12) THEN {} ELSE {} END".format(
    UPLOAD, DOWNLOAD, ON_DEVICE
)
# Each source's kind and name.
_SOURCES = {
    "KERNEL": (KERNEL, "demangledName"),
    "GRAPH_TRACE": (GRAPH, "'Graph ' || graphId"),
    "MEMCPY": (_COPY_KIND, COPY_NAME),
    "MEMSET": (ON_DEVICE, "'[CUDA memset]'"),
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
