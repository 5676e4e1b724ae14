# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""summary.json: a report's figures, in tables. _analysis/tables declares which tables there are."""

import math
from typing import Dict, Iterable, List, NamedTuple, Optional, Tuple, cast

from .._typing import Json, TypedDict

MAX_NAMES = 5000


class TimingRow(TypedDict):
    name: str
    count: int
    total_ns: float
    median_ns: float
    mean_ns: float
    min_ns: float
    max_ns: float
    stddev_ns: float


class MetricRow(TypedDict):
    name: str
    count: int
    mean: float
    min: float
    max: float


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
        self.omitted: Dict[str, Omitted] = {}
        self.latency: Optional[Json] = None
        self.telemetry: Optional[Json] = None

    @classmethod
    def read(cls, tables: TableNames, stored: Json) -> "Summary":
        summary = cls(tables)
        summary.timings = {name: [_read_timing(row) for row in stored.get(name) or []] for name in tables.timings}
        summary.metrics = {
            name: [cast(MetricRow, dict(row)) for row in stored.get(name) or []] for name in tables.metrics
        }
        summary.omitted = dict(stored.get("omitted") or {})
        summary.latency = dict(stored.get("latency") or {}) or None
        summary.telemetry = dict(stored.get("telemetry") or {}) or None
        return summary

    def document(self) -> Json:
        rest = {"omitted": self.omitted, "latency": self.latency, "telemetry": self.telemetry}
        return {**self.timings, **self.metrics, **rest}

    def left_out(self, table: str) -> Omitted:
        return self.omitted.get(table) or {"names": 0, "count": 0, "total_ns": 0}

    def count(self, table: str) -> int:
        return sum(row["count"] for row in self.timings[table]) + self.left_out(table)["count"]

    def total_ns(self, table: str) -> float:
        return float(sum(row["total_ns"] for row in self.timings[table]) + self.left_out(table)["total_ns"])


def _read_timing(row: Json) -> TimingRow:
    checked = {"name": str(row["name"]), "count": int(row["count"]), "total_ns": row["total_ns"] + 0}
    return cast(TimingRow, {**row, **checked})


def timing_row(name: str, count: int, ascending: Iterable[float]) -> TimingRow:
    """The statistics of `count` sorted durations, in one pass and constant memory."""
    lower_middle, upper_middle = (count - 1) // 2, count // 2
    total: float = 0
    squares: float = 0
    shortest = below = above = duration = total
    for index, duration in enumerate(ascending):
        total += duration
        squares += duration * duration
        if index <= upper_middle:
            above = duration
            if index <= lower_middle:
                below = duration
            if not index:
                shortest = duration
    variance = (count * squares - total * total) / (count * (count - 1)) if count > 1 else 0
    return {
        "name": name,
        "count": count,
        "total_ns": total,
        "median_ns": (below + above) / 2,
        "mean_ns": round(total / count, 1),
        "min_ns": shortest,
        "max_ns": duration,
        "stddev_ns": round(math.sqrt(max(variance, 0)), 1),
    }
