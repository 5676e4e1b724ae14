# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What ncu's pages have in common, as CSV and as text: launches, each with a few metrics."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ....module_utils._records.units import SIZES
from ....module_utils._tools.ncu.command import METRICS
from ..._analysis.ncu.counters import PERCENTAGES
from ..._analysis.ncu.kernels import Kernels
from .numbers import NS_PER_UNIT, Numbers
from .text_file import TextFile

# The details page gives metrics labels, which have changed over the years.
FIELDS = {
    **METRICS,
    "duration": "duration",
    **dict.fromkeys(("compute (sm) throughput", "compute (sm) [%]", "sm [%]", "sol sm"), "compute_percent"),
    **dict.fromkeys(("memory throughput", "memory [%]", "sol memory"), "memory_percent"),
    "achieved occupancy": "occupancy_percent",
}
REMEDY = "Ask for the .ncu-rep, or for ncu's whole output with gpu__time_duration.sum among the metrics."

_NOT_MEASURED = re.compile(r"(\(!\) *)?(n/a|nan)", re.IGNORECASE)


class Metric(NamedTuple):
    line: int
    name: str
    unit: str
    # One launch's value, or of several launches the mean, the minimum and the maximum.
    values: tuple[str, ...]


@dataclass
class KernelLaunch:
    line: int
    kernel: str
    # With --print-summary, one entry stands for several launches.
    count: str = "1"
    # The NVTX ranges that were open, as ncu prints them.
    ranges: str = ""
    metrics: dict[str, Metric] = field(default_factory=dict)

    def add(self, metric: Metric) -> None:
        name = field_of(metric.name)
        # "Memory Throughput" is also the label of a figure in bytes per second.
        if name == "duration" or (name and _scale(name, metric.unit)):
            self.metrics.setdefault(name, metric)

    def has_had(self, metric: Metric) -> bool:
        """A second duration of the same name belongs to another launch."""
        return "duration" in self.metrics and self.metrics["duration"].name == metric.name


def field_of(metric: str) -> str | None:
    """--print-metric-name label-name gives "Duration (gpu__time_duration.sum)"."""
    name = " ".join(metric.lower().split())
    return FIELDS.get(name) or FIELDS.get(name.rpartition(" (")[2].removesuffix(")"))


def summarise(file: TextFile, launches: Iterable[KernelLaunch], unread: list[int]) -> None:
    """`unread` are the lines that the page's reader could not make sense of."""
    launches = list(launches)
    numbers = Numbers(file, (text for each in launches for metric in each.metrics.values() for text in metric.values))
    kernels = Kernels()
    for launch in launches:
        count, figures = numbers.count(launch.count, launch.line), _figures(launch, numbers)
        duration = launch.metrics.get("duration")
        is_damaged = duration and "duration" not in figures and not _NOT_MEASURED.fullmatch(duration.values[0])
        if count is None or is_damaged or not launch.kernel:
            unread.append(duration.line if duration else launch.line)
        else:
            kernels.add(launch.kernel, figures, count, launch.ranges)
    if rows := kernels.rows():
        file.set_table("kernels", rows)
        file.summary.set_rows("layers", kernels.layers.rows())
    file.findings += kernels.findings()
    file.left_out(unread)


def _figures(launch: KernelLaunch, numbers: Numbers) -> dict[str, float]:
    figures = {}
    for name, metric in launch.metrics.items():
        scale = _scale(name, metric.unit)
        keys = (name, "min", "max") if name == "duration" else (name,)
        for key, text in zip(keys, metric.values, strict=False):
            value = numbers.read(text, metric.line, whole=name not in PERCENTAGES and scale == 1)
            if value is not None and scale:
                figures[key] = value * scale
    return figures


def _scale(name: str, unit: str) -> float | None:
    """None for a unit that is not this figure's. An ncu that is older than the report names no base unit."""
    if name == "duration":
        return NS_PER_UNIT.get(unit.lower() or "ns")
    if name.startswith("dram_"):
        return SIZES["size"].get(unit.lower() or "byte")
    return 1 if unit in ("", "%" if name in PERCENTAGES else "sector") else None
