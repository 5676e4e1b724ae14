# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives each kernel the GPU metrics that were sampled while it ran."""

import itertools
from typing import cast

from .._typing import Json
from .analysis import Analysis
from .operations import KERNEL
from .sampled import Tally, read_sampled


def sample_kernels(analysis: Analysis) -> None:
    export = analysis.export
    sampled = analysis.sampled = read_sampled(export) if analysis.summary.metrics["gpu_metrics"] else None
    if not sampled:
        return
    rows = {row["name"]: row for row in analysis.summary.timings["kernels"]}
    kernels = export.rows("SELECT name, start, stop FROM operations WHERE kind = ? ORDER BY name", KERNEL)
    for name, launches in itertools.groupby(kernels, key=lambda launch: launch[0]):
        tally = Tally(sampled)
        for _, start, stop in launches:
            tally.add(start, stop)
        cast(Json, rows.get(export.string(name), {})).update(tally.fields())
