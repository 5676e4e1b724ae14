# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Charts over time: a result's telemetry.csv, and the GPU, its copies, the CPU and the power on one axis."""

from __future__ import annotations

import csv
import math
import statistics
from pathlib import Path
from typing import TypedDict

from ....module_utils._board.telemetry_csv import Points, read_series
from ..._analysis.parts import Curves
from ..._runs.wording import amount, share
from .charts import axis, height

_TELEMETRY = (
    ("power_mw", "Power", "mW"),
    ("gpu_percent", "GPU load", "%"),
    ("emc_percent", "Memory bus", "%"),
    ("temperature_c", "Temperature", "°C"),
    ("ram_used_mb", "RAM used", "MB"),
)
_MOST_POINTS = 150
_CURVES = {"compute": "GPU work", "upload": "Copies in", "download": "Copies out", "cpu": "CPU"}
_VISIBLE = 0.02
_SENSORS = {"cpu_percent": ("CPU", "%", "cpu"), "power_mw": ("Power", "mW", "power")}


class Chart(TypedDict):
    title: str
    unit: str
    # The points of an SVG polyline.
    line: str
    min: float
    mean: float
    max: float
    length_ns: float


class Lane(TypedDict):
    title: str
    hue: str
    # The points of an SVG polygon.
    area: str
    mean: str


class Overview(TypedDict):
    lanes: list[Lane]
    start_ns: float
    stop_ns: float
    loading_percent: float


def _series_in(path: Path, clock: str, *columns: str) -> dict[str, Points]:
    """A page is still written where the file is damaged."""
    try:
        return {name: samples for name, samples in read_series(str(path), clock, columns).items() if samples.times[1:]}
    except (OSError, csv.Error):
        return {}


def telemetry_charts(path: Path) -> list[Chart]:
    series = _series_in(path, "time_s", *(column for column, _, _ in _TELEMETRY))
    return [_over_time(title, unit, series[column]) for column, title, unit in _TELEMETRY if column in series]


def _over_time(title: str, unit: str, samples: Points) -> Chart:
    times, values = samples
    low, high = (0, max(100, *values)) if unit == "%" else axis(values)
    start, length = times[0], times[-1] - times[0]
    step = math.ceil(len(times) / _MOST_POINTS)
    points = [
        (100 * (times[index] - start) / (length or 1), statistics.fmean(values[index : index + step]))
        for index in range(0, len(times), step)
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


def overview_of(stored: Curves, steady_ns: int | None, telemetry: Path) -> Overview | None:
    curves = stored["curves"]
    length_ns = stored["step_ns"] * max(map(len, curves.values()))
    lanes = [_curve_lane(name, curves[name]) for name in _CURVES if max(curves.get(name, [0])) >= _VISIBLE]
    if stored["unix_time"]:
        columns = [column for column, (_, _, hue) in _SENSORS.items() if hue not in curves]
        for column, (times, values) in _series_in(telemetry, "unix_time", *columns).items():
            samples = zip(times, values, strict=True)
            placed = [(100e9 * (time - stored["unix_time"]) / length_ns, value) for time, value in samples]
            lanes += _sensor_lanes(column, [point for point in placed if 0 <= point[0] <= 100])
    if not lanes:
        return None
    loading_ns = 0 if steady_ns is None else steady_ns - stored["start_ns"]
    return {
        "lanes": lanes,
        "start_ns": stored["start_ns"],
        "stop_ns": stored["start_ns"] + length_ns,
        "loading_percent": round(100 * loading_ns / length_ns, 1),
    }


def _curve_lane(name: str, values: list[float]) -> Lane:
    # The time that a sample stands for is measured, so one busy core can come out a little above one.
    top = max(math.ceil(max(values) - 0.2), 1) if name == "cpu" else 1
    width = 100 / len(values)
    steps = [(width * (index + edge), value) for index, value in enumerate(values) for edge in (0, 1)]
    mean = statistics.fmean(values)
    return _lane(_CURVES[name], name, steps, top, f"{mean:.2g} cores" if name == "cpu" else share(mean, 1))


def _sensor_lanes(column: str, points: list[tuple[float, float]]) -> list[Lane]:
    if len(points) < 2:
        return []
    title, unit, hue = _SENSORS[column]
    values = [value for _, value in points]
    thinned = points[:: math.ceil(len(points) / 300)]
    return [_lane(title, hue, thinned, 100 if unit == "%" else max(values), amount(statistics.fmean(values), unit))]


def _lane(title: str, hue: str, points: list[tuple[float, float]], top: float, mean: str) -> Lane:
    outline = [(points[0][0], 0), *points, (points[-1][0], 0)]
    area = " ".join(f"{x:.1f},{100 - 100 * min(value / (top or 1), 1):.0f}" for x, value in outline)
    return {"title": title, "hue": hue, "area": area, "mean": mean}
