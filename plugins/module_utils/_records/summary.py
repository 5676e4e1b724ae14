# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""summary.json: a report's figures, in tables. _analysis/tables declares which tables there are."""

import itertools
import math
import operator
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple, cast

from .._typing import Json, TypedDict

MAX_NAMES = 5000
_CHUNK = 10000
_KERNELS_OF_A_LAYER = 5
_LISTS = ("functions", "processes", "advice")
_SECTIONS = ("latency", "telemetry", "gpu", "cpu", "overview")


class TimingRow(TypedDict):
    name: str
    count: int
    total_ns: float
    mean_ns: float
    # None where a table that a tool printed does not give it.
    median_ns: Optional[float]
    min_ns: Optional[float]
    max_ns: Optional[float]
    stddev_ns: Optional[float]
    p95_ns: Optional[float]
    p99_ns: Optional[float]


class FunctionRow(TypedDict):
    """CPU samples that found a function running, and those that found it anywhere on the stack."""

    name: str
    module: str
    self_samples: int
    total_samples: int


class LayerRow(TypedDict):
    """A TensorRT layer over `count` inferences. The mean and the median are of one."""

    name: str
    count: int
    gpu_busy_ns: float
    mean_ns: float
    median_ns: Optional[float]


class MetricRow(TypedDict):
    name: str
    count: int
    mean: float
    min: float
    max: float
    unit: str


class FigureStats(TypedDict):
    """Of all the numbers that a job's own figure was read from, in its unit."""

    count: int
    median: float
    mean: float
    min: float
    max: float
    p95: float
    p99: float
    total: float


class Omitted(TypedDict):
    """What the names of a table beyond MAX_NAMES add up to."""

    names: int
    count: int
    total_ns: float


class TableNames(NamedTuple):
    timings: Tuple[str, ...]
    metrics: Tuple[str, ...]


class Summary:
    """It starts with every table empty."""

    def __init__(self, tables: TableNames) -> None:
        self.timings: Dict[str, List[TimingRow]] = {name: [] for name in tables.timings}
        self.metrics: Dict[str, List[MetricRow]] = {name: [] for name in tables.metrics}
        self.layers: List[LayerRow] = []
        self.omitted: Dict[str, Omitted] = {}
        self.latency: Optional[Json] = None
        self.telemetry: Optional[Json] = None
        # The job's own numbers, by name.
        self.figures: Dict[str, float] = {}
        self.figure_stats: Dict[str, FigureStats] = {}
        self.functions: List[FunctionRow] = []
        # Each has a name, an `instance` that counts those of that name from 1, and its own rows by table.
        self.processes: List[Json] = []
        self.advice: List[Json] = []
        self.gpu: Optional[Json] = None
        self.cpu: Optional[Json] = None
        self.overview: Optional[Json] = None

    @classmethod
    def read(cls, tables: TableNames, stored: Json) -> "Summary":
        summary = cls(tables)
        summary.timings = {name: [_read_timing(row) for row in stored.get(name) or []] for name in tables.timings}
        summary.metrics = {
            name: [cast(MetricRow, {"unit": "", **row}) for row in stored.get(name) or []] for name in tables.metrics
        }
        summary.layers = [_read_layer(row) for row in stored.get("layers") or []]
        summary.omitted = dict(stored.get("omitted") or {})
        summary.figures = {str(name): value + 0 for name, value in dict(stored.get("figures") or {}).items()}
        summary.figure_stats = {
            str(name): cast(FigureStats, {stat: stats[stat] + 0 for stat in FigureStats.__annotations__})
            for name, stats in dict(stored.get("figure_stats") or {}).items()
        }
        for part in _LISTS:
            setattr(summary, part, [dict(row) for row in stored.get(part) or []])
        for part in _SECTIONS:
            setattr(summary, part, dict(stored.get(part) or {}) or None)
        return summary

    def document(self) -> Json:
        parts = ("layers", "omitted", "figures", "figure_stats", *_LISTS, *_SECTIONS)
        return {**self.timings, **self.metrics, **{part: getattr(self, part) for part in parts}}

    def set_timings(self, table: str, rows: Iterable[TimingRow]) -> None:
        ranked = sorted(rows, key=lambda row: -row["total_ns"])
        self.timings[table] = ranked[:MAX_NAMES]
        self._omit(table, [(row["count"], row["total_ns"]) for row in ranked[MAX_NAMES:]])

    def set_layers(self, rows: Iterable[LayerRow]) -> None:
        ranked = sorted(rows, key=lambda row: -row["gpu_busy_ns"])
        self.layers = ranked[:MAX_NAMES]
        self._omit("layers", [(row["count"], row["gpu_busy_ns"]) for row in ranked[MAX_NAMES:]])

    def _omit(self, table: str, rest: List[Tuple[int, float]]) -> None:
        self.omitted.pop(table, None)
        if rest:
            counts, totals = zip(*rest)
            self.omitted[table] = {"names": len(rest), "count": sum(counts), "total_ns": sum(totals)}

    def take(self, other: "Summary", *parts: str) -> None:
        """Copy parts that do not come from the report."""
        for part in parts:
            setattr(self, part, getattr(other, part))
            if part in other.omitted:
                self.omitted[part] = other.omitted[part]

    def inference_ns(self) -> float:
        """What all layers take in one inference."""
        rest = self.left_out("layers")
        unlisted = rest["total_ns"] * rest["names"] / rest["count"] if rest["count"] else 0
        return sum(row["mean_ns"] for row in self.layers) + unlisted

    def left_out(self, table: str) -> Omitted:
        return self.omitted.get(table) or {"names": 0, "count": 0, "total_ns": 0}

    def count(self, table: str) -> int:
        return sum(row["count"] for row in self.timings[table]) + self.left_out(table)["count"]

    def total_ns(self, table: str) -> float:
        return float(sum(row["total_ns"] for row in self.timings[table]) + self.left_out(table)["total_ns"])


def _read_timing(row: Json) -> TimingRow:
    checked = {"name": str(row["name"]), "count": int(row["count"]), "total_ns": row["total_ns"] + 0}
    return cast(TimingRow, {"p95_ns": None, "p99_ns": None, **row, **checked})


def _read_layer(row: Json) -> LayerRow:
    checked = {"name": str(row["name"]), "gpu_busy_ns": row["gpu_busy_ns"] + 0, "mean_ns": row["mean_ns"] + 0}
    return cast(LayerRow, {"median_ns": None, **row, **checked})


def ranks(count: int) -> Tuple[int, ...]:
    """The places among sorted values of the least, the two in the middle, p95, p99 and the greatest."""
    # A percentile is the least value that this share of all do not exceed.
    return 0, (count - 1) // 2, count // 2, (95 * count - 1) // 100, (99 * count - 1) // 100, count - 1


def timing_row(name: str, count: int, ascending: Iterable[float]) -> TimingRow:
    """The statistics of `count` sorted durations, in one pass and constant memory."""
    places = ranks(count)
    found: Dict[int, float] = {}
    total: float = 0
    squares: float = 0
    durations = iter(ascending)
    for offset in range(0, count, _CHUNK):
        chunk = list(itertools.islice(durations, _CHUNK))
        total += sum(chunk)
        squares += sum(map(operator.mul, chunk, chunk))
        found.update((place, chunk[place - offset]) for place in places if 0 <= place - offset < _CHUNK)
    shortest, below, above, p95, p99, longest = (found[place] for place in places)
    variance = (count * squares - total * total) / (count * (count - 1)) if count > 1 else 0
    return {
        "name": name,
        "count": count,
        "total_ns": total,
        "median_ns": (below + above) / 2,
        "mean_ns": round(total / count, 1),
        "min_ns": shortest,
        "max_ns": longest,
        "stddev_ns": round(math.sqrt(max(variance, 0)), 1),
        "p95_ns": p95,
        "p99_ns": p99,
    }


def summed_row(name: str, count: int, total: float, extremes: Sequence[float]) -> TimingRow:
    """Of durations that a tool had grouped already, which leaves no median."""
    return {
        "name": name,
        "count": count,
        "total_ns": total,
        "median_ns": None,
        "mean_ns": round(total / count, 1),
        "min_ns": min(extremes, default=None),
        "max_ns": max(extremes, default=None),
        "stddev_ns": None,
        "p95_ns": None,
        "p99_ns": None,
    }


def layer_row(name: str, busy: Sequence[float], kernels: Iterable[Tuple[str, int, float]], more: Json) -> LayerRow:
    """From the layer's time in each inference, and each of its kernels' name, count and time."""
    timing = timing_row(name, len(busy), sorted(busy))
    largest = sorted(kernels, key=lambda kernel: -kernel[2])[:_KERNELS_OF_A_LAYER]
    row = {key: cast(Json, timing)[key] for key in ("name", "count", "mean_ns", "median_ns", "p95_ns", "p99_ns")}
    listed = [{"name": kernel, "count": count, "total_ns": total} for kernel, count, total in largest]
    return cast(LayerRow, {**row, "gpu_busy_ns": timing["total_ns"], "kernels": listed, **more})


def rate(size: Optional[float], duration_ns: float) -> Optional[int]:
    """Bytes in a second."""
    return round(size * 1e9 / duration_ns) if size is not None and duration_ns else None
