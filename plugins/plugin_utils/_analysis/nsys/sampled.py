# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The sampled GPU metrics that fall inside a kernel, a range or a layer."""

from __future__ import annotations

import bisect
import itertools
import re
from typing import cast

from ....module_utils._formats.export import Export
from ..parts import Row
from .analysis import Analysis
from .metrics import SampledMetrics
from .operations import KERNEL

# Between versions, "SM Active" became "SMs Active [Throughput %]".
_FIELDS = {
    "sm_active_percent": r"SMs? Active",
    "tensor_active_percent": r"Tensor Active",
    "dram_read_percent": r"DRAM Read (Throughput|Bandwidth)",
    "dram_write_percent": r"DRAM Write (Throughput|Bandwidth)",
}
_FEWEST_SAMPLES = 10


class Tally:
    """The samples inside the calls of one name."""

    def __init__(self, metrics: SampledMetrics) -> None:
        self._metrics = metrics
        self._counts = dict.fromkeys(metrics.times, 0)
        self._sums = dict.fromkeys(metrics.times, 0.0)
        self._stretches = 0

    def add(self, start: int, stop: int) -> None:
        self._stretches += 1
        searched, first, end = None, 0, 0
        for field, times in self._metrics.times.items():
            if times is not searched:
                searched, first, end = times, bisect.bisect_left(times, start), bisect.bisect_left(times, stop)
            if end > first:
                sums = self._metrics.sums[field]
                self._counts[field] += end - first
                self._sums[field] += sums[end] - sums[first]

    def take(self, other: Tally) -> None:
        self._stretches += other._stretches
        for field in self._counts:
            self._counts[field] += other._counts[field]
            self._sums[field] += other._sums[field]

    def add_to(self, row: Row) -> None:
        # What is shorter than the sampling period shows its neighbours' values, however often it runs.
        enough = max(_FEWEST_SAMPLES, self._stretches)
        means = {
            field: round(self._sums[field] / count, 1) if count >= enough else None
            for field, count in self._counts.items()
        }
        row.update(cast(Row, {"metric_samples": max(self._counts.values()), **means}))


def read_sampled(export: Export) -> SampledMetrics | None:
    """Only for one GPU: the metrics and CUDA number the devices in different ways."""
    if export.value("SELECT count(DISTINCT device) FROM operations") != 1:
        return None
    metrics = SampledMetrics(export, _field_of)
    return metrics if metrics.times else None


def _field_of(name: str) -> str | None:
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern + r"( \[.*%\])?", name)), None)


def sample_kernels(analysis: Analysis) -> None:
    export = analysis.export
    sampled = analysis.sampled = read_sampled(export) if analysis.summary.metrics["gpu_metrics"] else None
    if not sampled:
        return
    rows = {row["name"]: row for row in analysis.summary.tables["kernels"]}
    kernels = export.rows("SELECT name, start, stop FROM operations WHERE kind = ? ORDER BY name", KERNEL)
    for name, launches in itertools.groupby(kernels, key=lambda launch: launch[0]):
        tally = Tally(sampled)
        for _, start, stop in launches:
            tally.add(start, stop)
        if row := rows.get(export.string(name)):
            tally.add_to(row)
