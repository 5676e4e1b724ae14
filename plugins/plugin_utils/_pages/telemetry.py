# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Charts of a result's telemetry.csv."""

from __future__ import annotations

import csv
import math
import statistics
from pathlib import Path

from ...module_utils._board.telemetry_csv import Points, read_series
from ...module_utils._typing import Json
from .charts import axis, height

_TELEMETRY = (
    ("power_mw", "Power", "mW"),
    ("gpu_percent", "GPU load", "%"),
    ("emc_percent", "Memory bus", "%"),
    ("temperature_c", "Temperature", "°C"),
    ("ram_used_mb", "RAM used", "MB"),
)
_MOST_POINTS = 150


def series_in(path: Path, clock: str, *columns: str) -> dict[str, Points]:
    """A page is still written where the file is damaged."""
    try:
        return {name: samples for name, samples in read_series(str(path), clock, columns).items() if samples[1:]}
    except (OSError, csv.Error):
        return {}


def telemetry_charts(path: Path) -> list[Json]:
    series = series_in(path, "time_s", *(column for column, _, _ in _TELEMETRY))
    return [_over_time(title, unit, series[column]) for column, title, unit in _TELEMETRY if column in series]


def _over_time(title: str, unit: str, samples: Points) -> Json:
    values = [value for _, value in samples]
    low, high = (0, max(100, *values)) if unit == "%" else axis(values)
    start, length = samples[0][0], samples[-1][0] - samples[0][0]
    step = math.ceil(len(samples) / _MOST_POINTS)
    points = [
        (100 * (samples[index][0] - start) / (length or 1), statistics.fmean(values[index : index + step]))
        for index in range(0, len(samples), step)
    ]
    return {
        "title": title,
        "unit": unit,
        "line": " ".join(f"{x:.1f},{height(value, low, high)}" for x, value in points),
        "min": min(values),
        "mean": statistics.fmean(values),
        "max": max(values),
        "length_ns": length * 1e9,
    }
