# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The tables that a page shows of a summary. A column that no row fills is left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from ...module_utils._analysis.tables.registry import METRIC_TABLES, TIMING_TABLES
from ...module_utils._analysis.tensorrt import layer_name
from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .._runs.wording import amount, short_name

_TOP_ROWS = 6
# With more columns, a table needs the page's whole width.
_BESIDE_ANOTHER = 4


class Column(NamedTuple):
    title: str
    key: str
    unit: str = "ns"


class Table(NamedTuple):
    # The summary's table, which gives the colour and the way in which names are shortened.
    kind: str
    title: str
    # The first one ranks the rows.
    columns: Sequence[Column]
    rows: Sequence[Json]


_CALLS = (Column("Count", "count", ""), Column("Median", "median_ns"))
_COUNTED = (
    Column("SM", "compute_percent", "%"),
    Column("Bandwidth", "bytes_per_s", "B/s"),
    Column("Tensor", "tensor_percent", "%"),
    Column("Memory", "memory_percent", "%"),
    Column("Occupancy", "occupancy_percent", "%"),
    Column("Read", "bytes_read", "B"),
    Column("Written", "bytes_written", "B"),
)
_SAMPLED = (
    Column("SM active", "sm_active_percent", "%"),
    Column("Tensor active", "tensor_active_percent", "%"),
    Column("DRAM read", "dram_read_percent", "%"),
    Column("DRAM write", "dram_write_percent", "%"),
    Column("Samples", "metric_samples", ""),
)
_ON_GPU, _ON_HOST = Column("GPU time", "total_ns"), Column("Host time", "total_ns")
_GPU_BUSY = Column("GPU time", "gpu_busy_ns")
_COLUMNS = {
    "layers": (
        *(_GPU_BUSY, Column("Each inference", "mean_ns"), Column("Count", "count", ""), Column("Host time", "host_ns")),
        *(*_COUNTED, *_SAMPLED),
    ),
    "kernels": (_ON_GPU, *_CALLS, *_COUNTED, *_SAMPLED),
    "graphs": (_ON_GPU, *_CALLS),
    "gpu_ranges": (_GPU_BUSY, Column("With gaps", "gpu_span_ns"), Column("Launches", "gpu_ops", ""), *_SAMPLED),
    "nvtx": (_ON_HOST, Column("Self", "self_ns"), *_CALLS, Column("p99", "p99_ns")),
    "memcpy": (_ON_GPU, _CALLS[0], Column("Size", "bytes", "B"), Column("Rate", "bytes_per_s", "B/s")),
    "functions": (Column("Own samples", "self_samples", ""), Column("With callees", "total_samples", "")),
}
_METRIC_COLUMNS = (Column("Mean", "mean", ""), Column("Min", "min", ""), Column("Max", "max", ""))


def tables_of(summary: Summary) -> Iterator[Table]:
    ranges = cast(list[Json], summary.timings["nvtx"])
    # A layer's range has its figures in the layer's row.
    layers = {row["name"] for row in summary.layers}
    host_ns = {layer_name(row["name"]): row["total_ns"] for row in ranges}
    ranges = [row for row in ranges if layer_name(row["name"]) not in layers]
    rows = [{**row, "host_ns": host_ns.get(row["name"])} for row in summary.layers]
    yield Table("layers", "Layers", _COLUMNS["layers"], rows)
    if not rows:
        # DL Designer prints only its slowest few.
        slowest = (summary.latency or {}).get("layers") or []
        yield Table("layers", "Slowest layers", [Column("Each inference", "time_ns")], slowest)
    for kind in TIMING_TABLES:
        if kind == "nvtx":
            with_work = [row for row in ranges if row.get("gpu_ops")]
            yield Table(kind, "NVTX ranges on the GPU", _COLUMNS["gpu_ranges"], with_work)
            yield Table(kind, "NVTX ranges on the host", _COLUMNS[kind], ranges)
            yield _table("functions", cast(list[Json], summary.functions))
        else:
            yield _table(kind, cast(list[Json], summary.timings[kind]))
    for kind, metrics in summary.metrics.items():
        yield Table(kind, METRIC_TABLES[kind].title, _METRIC_COLUMNS, cast(list[Json], metrics))


def process_tables(process: Json) -> list[Table]:
    return [_table(kind, process[kind]) for kind in ("kernels", "graphs", "nvtx", "functions") if process.get(kind)]


def _table(kind: str, rows: Sequence[Json]) -> Table:
    title = TIMING_TABLES[kind].title if kind in TIMING_TABLES else kind.capitalize()
    return Table(kind, title, _COLUMNS.get(kind, (_ON_HOST, *_CALLS)), rows)


def table_view(table: Table, most_rows: int, unstored: int = 0) -> Json:
    """`unstored` counts the names that the summary itself left out."""
    is_ranked, key = table.kind not in METRIC_TABLES, table.columns[0].key
    rows = sorted(table.rows, key=lambda row: -row[key]) if is_ranked else table.rows
    columns = [column for column in table.columns if any(row.get(column.key) is not None for row in rows)]
    shown = [
        {
            "short": short_name(table.kind, row["name"]),
            "name": row["name"],
            "note": "loading" if row.get("loading") else row.get("module"),
            "kernels": row.get("kernels", []),
            "share": row[key] / (rows[0][key] or 1) if is_ranked else None,
            "cells": [amount(row.get(column.key), row.get("unit", column.unit)) for column in columns],
        }
        for row in rows[: max(most_rows, _TOP_ROWS)]
    ]
    rest = rows[_TOP_ROWS:]
    # Ranges lie within each other, so their times do not add up.
    adds_up = is_ranked and table.kind != "nvtx" and not unstored
    return {
        "kind": table.kind,
        "title": table.title,
        "columns": [column.title for column in columns],
        "wide": len(columns) > _BESIDE_ANOTHER or table.kind == "layers",
        "top": shown[:_TOP_ROWS],
        "folded": shown[_TOP_ROWS:],
        "more": len(rest) + unstored,
        "more_total": amount(sum(row[key] for row in rest), columns[0].unit) if adds_up else "",
        "unlisted": len(rows) - len(shown) + unstored,
    }
