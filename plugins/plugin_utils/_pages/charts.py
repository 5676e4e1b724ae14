# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Coordinates for the pages' line charts, in a box of 100 by 100."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._typing import Json

TREND_RUNS = 60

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
    low, high = axis(values)
    points = []
    for index, (run, digest) in enumerate(series):
        figure = digest["headline"]
        value = figure["value"] if figure and figure["label"] == label else None
        x = round(100 * index / (len(series) - 1), 2) if len(series) > 1 else 50
        y = 100 if value is None else height(value, low, high)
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


def axis(values: Sequence[float]) -> tuple[float, float]:
    middle = (min(values) + max(values)) / 2
    span = max(max(values) - min(values), abs(middle) * _LEAST_SPAN) or 1
    return middle - 0.6 * span, middle + 0.6 * span


def height(value: float, low: float, high: float) -> float:
    return round(100 * (high - value) / (high - low), 1)
