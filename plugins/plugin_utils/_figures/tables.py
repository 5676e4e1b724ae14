# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The tables of a summary as people read them: their columns, and their rows."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from ...module_utils._analysis.tables.registry import METRIC_TABLES, TIMING_TABLES
from ...module_utils._analysis.tensorrt import layer_name
from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .rows import period_of, values_by_name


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
    # How many names the summary itself left out.
    unstored: int = 0


class Ranking(NamedTuple):
    """One value for each row of a table."""

    title: str
    unit: str
    # By name, the largest first.
    values: dict[str, float]
    # Whether they grow with the work done.
    are_totals: bool = True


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


def tables_of(summary: Summary) -> list[Table]:
    """Those that have rows."""
    return [table._replace(unstored=summary.left_out(table.kind)["names"]) for table in _tables(summary) if table.rows]


def _tables(summary: Summary) -> Iterator[Table]:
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


def process_tables(summary: Summary) -> list[tuple[Json, list[Table]]]:
    """Each process that has rows."""
    kinds = ("kernels", "graphs", "nvtx", "functions")
    found = ((each, [_table(kind, each[kind]) for kind in kinds if each.get(kind)]) for each in summary.processes)
    return [(process, tables) for process, tables in found if tables]


def _table(kind: str, rows: Sequence[Json]) -> Table:
    title = TIMING_TABLES[kind].title if kind in TIMING_TABLES else kind.capitalize()
    return Table(kind, title, _COLUMNS.get(kind, (_ON_HOST, *_CALLS)), rows)


def stored_rows(summary: Summary) -> Iterator[tuple[str, Mapping[str, object]]]:
    """Each timed row, with its table."""
    for table, rows in summary.timings.items():
        yield from ((table, row) for row in rows)
    for layer in summary.layers:
        yield "layers", {**layer, "total_ns": layer["gpu_busy_ns"]}


def ranking(table: str, summaries: Sequence[Summary], period_ns: int) -> Ranking:
    """Medians, in which a repeat that lacks a row counts as zero for it. `period_ns` is the shared one, or 0."""
    each = [_ranking(table, summary, period_ns or period_of(summary)) for summary in summaries]
    names = dict.fromkeys(name for ranked in each for name in ranked.values)
    medians = ((name, statistics.median(ranked.values.get(name, 0) for ranked in each)) for name in names)
    return each[0]._replace(values=dict(sorted((item for item in medians if item[1]), key=lambda item: -item[1])))


def _ranking(table: str, summary: Summary, period_ns: int) -> Ranking:
    if table == "layers":
        return Ranking("Layers, time for each inference", "ns", values_by_name(summary, table, "mean_ns"), False)
    if table == "functions":
        samples = values_by_name(summary, table, "self_samples", period_ns or 1)
        # Counts alone would mislead: the rate of sampling changes with become, for one.
        return (
            Ranking("Functions, CPU time", "ns", samples) if period_ns else Ranking("Functions, samples", "", samples)
        )
    return Ranking(f"{TIMING_TABLES[table].title}, total time", "ns", values_by_name(summary, table, "total_ns"))
