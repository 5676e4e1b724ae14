# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Per-kernel figures from the CSV of Nsight Compute: its raw page or its details page, in any units."""

import csv
import itertools
import math
from array import array
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple, cast

from ..._records.summary import MAX_NAMES, Omitted, TimingRow, timing_row

_PERCENTAGES = ("compute_percent", "memory_percent", "occupancy_percent")
# Metrics by their names on the raw page, and by their labels on the details page, old and new.
_FIELDS = {
    "gpu__time_duration.sum": "duration",
    "Duration": "duration",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed": "compute_percent",
    "Compute (SM) Throughput": "compute_percent",
    "Compute (SM) [%]": "compute_percent",
    "SM [%]": "compute_percent",
    "SOL SM": "compute_percent",
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed": "memory_percent",
    "Memory Throughput": "memory_percent",
    "Memory [%]": "memory_percent",
    "SOL Memory": "memory_percent",
    "sm__warps_active.avg.pct_of_peak_sustained_active": "occupancy_percent",
    "Achieved Occupancy": "occupancy_percent",
}
_NS_PER_UNIT = {"ns": 1, "nsecond": 1, "us": 1e3, "usecond": 1e3, "ms": 1e6, "msecond": 1e6, "s": 1e9, "second": 1e9}
_LONGEST_CELL = 16 * 1024 * 1024

# A kernel's name, and one launch's figures.
_Launch = Tuple[str, Dict[str, float]]


class Kernels(NamedTuple):
    rows: List[TimingRow]
    omitted: Optional[Omitted]
    # Launches whose duration was not among the metrics.
    untimed: int


class _Kernel:
    def __init__(self, name: str) -> None:
        self._name = name
        self.durations = array("d")
        self._weighted = dict.fromkeys(_PERCENTAGES, (0.0, 0.0))

    def add(self, figures: Dict[str, float]) -> None:
        self.durations.append(figures["duration"])
        # Percentages are weighted by time, so that they describe where the time went.
        weight = figures["duration"] or 1
        for field, (total, weights) in self._weighted.items():
            if field in figures:
                self._weighted[field] = (total + figures[field] * weight, weights + weight)

    def row(self) -> TimingRow:
        """With the counters' percentages as further fields."""
        row = timing_row(self._name, len(self.durations), map(round, sorted(self.durations)))
        percentages = {
            name: round(total / weights, 2) if weights else None for name, (total, weights) in self._weighted.items()
        }
        return cast(TimingRow, {**row, **percentages})


def is_header(line: str) -> bool:
    return line.lstrip('"').startswith("ID") and "Kernel Name" in line and "," in line


def read_kernels(path: str) -> Kernels:
    kernels: Dict[str, _Kernel] = {}
    untimed = 0
    csv.field_size_limit(_LONGEST_CELL)
    with open(path, encoding="utf-8-sig", errors="replace") as stream:
        for name, figures in _launches(stream):
            if "duration" in figures:
                kernels.setdefault(name, _Kernel(name)).add(figures)
            else:
                untimed += 1
    rows = sorted((kernel.row() for kernel in kernels.values()), key=lambda row: -row["total_ns"])
    rest = rows[MAX_NAMES:]
    count, total_ns = sum(row["count"] for row in rest), sum(row["total_ns"] for row in rest)
    omitted: Omitted = {"names": len(rest), "count": count, "total_ns": total_ns}
    return Kernels(rows[:MAX_NAMES], omitted if rest else None, untimed)


def _launches(lines: Iterable[str]) -> Iterator[_Launch]:
    # The tool's and the workload's own lines may surround the table. No cell that matters spans lines.
    table = itertools.dropwhile(lambda line: not is_header(line), lines)
    rows = (next(csv.reader([line.replace("\0", "")]), []) for line in table)
    header = next(rows, [])
    records = (dict(zip(header, row)) for row in rows)
    return _from_details(records) if "Metric Name" in header else _from_raw(header, records)


def _is_launch(record: Dict[str, str]) -> bool:
    return record.get("ID", "").isdigit() and "Kernel Name" in record


def _from_details(records: Iterable[Dict[str, str]]) -> Iterator[_Launch]:
    launches = itertools.groupby(filter(_is_launch, records), lambda record: (record["ID"], record["Kernel Name"]))
    for (_, name), rows in launches:
        cells = [(row["Metric Name"], row["Metric Unit"], row["Metric Value"]) for row in rows if "Metric Value" in row]
        yield name, _figures(cells)


def _from_raw(header: List[str], records: Iterable[Dict[str, str]]) -> Iterator[_Launch]:
    wanted = [column for column in header if column in _FIELDS]
    units: Dict[str, str] = {}
    for record in records:
        if _is_launch(record):
            yield record["Kernel Name"], _figures((key, units.get(key, ""), record.get(key, "")) for key in wanted)
        elif record.get("ID") == "":
            units = record


def _figures(cells: Iterable[Tuple[str, str, str]]) -> Dict[str, float]:
    figures: Dict[str, float] = {}
    for metric, unit, text in cells:
        field = _FIELDS.get(metric)
        # "Memory Throughput" is also the label of a figure in bytes per second.
        scales = _NS_PER_UNIT if field == "duration" else {"%": 1}
        # An ncu that is older than the report prints base units without naming them.
        scale = scales.get(unit) if unit else 1
        value = _number(text) if field and scale else None
        if field and scale and value is not None:
            figures.setdefault(field, value * scale)
    return figures


def _number(text: str) -> Optional[float]:
    """1,234.5, or 1.234,5 as some locales print it. Anything else, such as n/a, is no figure."""
    whole, comma, fraction = text.rpartition(",")
    if comma and fraction.isdigit() and len(fraction) != 3:
        text = whole.replace(".", "") + "." + fraction
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) and 0 <= value < 1e15 else None
