# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Coordinates for the pages' line charts, in a box of 100 by 100."""

from __future__ import annotations

import csv
import math
import statistics
from collections.abc import Sequence
from pathlib import Path

from ...module_utils._typing import Json

TREND_RUNS = 60

_TELEMETRY = (
    ("power_mw", "Power", "mW"),
    ("gpu_percent", "GPU load", "%"),
    ("emc_percent", "Memory bus", "%"),
    ("temperature_c", "Temperature", "°C"),
    ("ram_used_mb", "RAM used", "MB"),
)
_MOST_POINTS = 150
# A flat series must look flat, so the vertical axis spans at least this share of the values.
_LEAST_SPAN = 0.2


def trend(series: Sequence[tuple[Json, Json]]) -> Json | None:
    """The headline figure of one board and job over its last runs. A run without that figure has no value."""
    series = series[-TREND_RUNS:]
    figures = [digest["headline"] for _, digest in series if digest["headline"]]
    if not figures:
        return None
    label = figures[-1]["label"]
    values = [figure["value"] for figure in figures if figure["label"] == label]
    low, high = _axis(values)
    points = []
    for index, (run, digest) in enumerate(series):
        figure = digest["headline"]
        value = figure["value"] if figure and figure["label"] == label else None
        x = round(100 * index / (len(series) - 1), 2) if len(series) > 1 else 50
        y = 100 if value is None else _height(value, low, high)
        points.append({"x": x, "y": y, "value": value, "run_id": run["run_id"], "failed": digest["status"] != "ok"})
    return {
        "label": label,
        "unit": figures[-1]["unit"],
        "points": points,
        "line": " ".join(f"{point['x']},{point['y']}" for point in points if point["value"] is not None),
        "verdict": series[-1][1]["verdict"],
        "last": values[-1],
        "change": 100 * (values[-1] / values[-2] - 1) if len(values) > 1 and values[-2] else None,
        "min": min(values),
        "max": max(values),
    }


def telemetry_charts(path: Path) -> list[Json]:
    series: dict[str, list[tuple[float, float]]] = {column: [] for column, _, _ in _TELEMETRY}
    try:
        with open(path, newline="", encoding="utf-8", errors="replace") as stream:
            for row in csv.DictReader(stream):
                time = _number(row.get("time_s"))
                for column, samples in series.items():
                    value = _number(row.get(column))
                    if time is not None and value is not None:
                        samples.append((time, value))
    except (OSError, csv.Error):
        return []
    return [_over_time(title, unit, series[column]) for column, title, unit in _TELEMETRY if len(series[column]) > 1]


def _over_time(title: str, unit: str, samples: list[tuple[float, float]]) -> Json:
    values = [value for _, value in samples]
    low, high = (0, max(100, *values)) if unit == "%" else _axis(values)
    start, length = samples[0][0], samples[-1][0] - samples[0][0]
    step = math.ceil(len(samples) / _MOST_POINTS)
    points = [
        (100 * (samples[index][0] - start) / (length or 1), statistics.fmean(values[index : index + step]))
        for index in range(0, len(samples), step)
    ]
    return {
        "title": title,
        "unit": unit,
        "line": " ".join(f"{x:.1f},{_height(value, low, high)}" for x, value in points),
        "min": min(values),
        "mean": statistics.fmean(values),
        "max": max(values),
        "length_ns": length * 1e9,
    }


def _axis(values: Sequence[float]) -> tuple[float, float]:
    middle = (min(values) + max(values)) / 2
    span = max(max(values) - min(values), abs(middle) * _LEAST_SPAN) or 1
    return middle - 0.6 * span, middle + 0.6 * span


def _height(value: float, low: float, high: float) -> float:
    return round(100 * (high - value) / (high - low), 1)


def _number(cell: str | None) -> float | None:
    try:
        value = float(cell or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None
