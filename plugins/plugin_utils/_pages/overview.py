# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The GPU, its copies, the CPU and the power of a capture, on one time axis."""

from __future__ import annotations

import math
import statistics
from pathlib import Path

from ...module_utils._typing import Json
from .._runs.wording import amount, share
from .telemetry import series_in

_CURVES = {"compute": "GPU work", "upload": "Copies in", "download": "Copies out", "cpu": "CPU"}
_VISIBLE = 0.02
_SENSORS = {"cpu_percent": ("CPU", "%", "cpu"), "power_mw": ("Power", "mW", "power")}


def overview_of(stored: Json, telemetry: Path) -> Json | None:
    curves = stored["curves"]
    length_ns = stored["step_ns"] * max(map(len, curves.values()))
    lanes = [_curve_lane(name, curves[name]) for name in _CURVES if max(curves.get(name, [0])) >= _VISIBLE]
    if stored["unix_time"]:
        columns = [column for column, (_, _, hue) in _SENSORS.items() if hue not in curves]
        for column, samples in series_in(telemetry, "unix_time", *columns).items():
            placed = [(100e9 * (time - stored["unix_time"]) / length_ns, value) for time, value in samples]
            lanes += _sensor_lanes(column, [point for point in placed if 0 <= point[0] <= 100])
    if not lanes:
        return None
    loading_ns = 0 if stored["steady_ns"] is None else stored["steady_ns"] - stored["start_ns"]
    return {
        "lanes": lanes,
        "start_ns": stored["start_ns"],
        "stop_ns": stored["start_ns"] + length_ns,
        "loading_percent": round(100 * loading_ns / length_ns, 1),
    }


def _curve_lane(name: str, values: list[float]) -> Json:
    # The time that a sample stands for is measured, so one busy core can come out a little above one.
    top = max(math.ceil(max(values) - 0.2), 1) if name == "cpu" else 1
    width = 100 / len(values)
    steps = [(width * (index + edge), value) for index, value in enumerate(values) for edge in (0, 1)]
    mean = statistics.fmean(values)
    return _lane(_CURVES[name], name, steps, top, f"{mean:.2g} cores" if name == "cpu" else share(mean, 1))


def _sensor_lanes(column: str, points: list[tuple[float, float]]) -> list[Json]:
    if len(points) < 2:
        return []
    title, unit, hue = _SENSORS[column]
    values = [value for _, value in points]
    thinned = points[:: math.ceil(len(points) / 300)]
    return [_lane(title, hue, thinned, 100 if unit == "%" else max(values), amount(statistics.fmean(values), unit))]


def _lane(title: str, hue: str, points: list[tuple[float, float]], top: float, mean: str) -> Json:
    outline = [(points[0][0], 0), *points, (points[-1][0], 0)]
    area = " ".join(f"{x:.1f},{100 - 100 * min(value / (top or 1), 1):.0f}" for x, value in outline)
    return {"title": title, "hue": hue, "area": area, "mean": mean}
