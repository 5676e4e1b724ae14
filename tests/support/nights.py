"""Simulated histories of one figure: the median of each night's repeats."""

import random
import statistics

NIGHTS = 60
# The first night that has changed, counted from 1.
ONSET = 31
REPEATS = 3
SCATTER = 0.008
CHANGES = {
    "none": lambda nights_since: 0,
    "step": lambda nights_since: 0.03,
    "drift": lambda nights_since: 0.002 * nights_since,
}


def simulate(change, seed, outliers=0):
    """Nights scatter, and so do the repeats of a night. An outlier is a whole night that is 5% to 30% slower."""
    draw = random.Random(f"{change} {seed} {outliers}")
    values = []
    for night in range(1, NIGHTS + 1):
        level = 10e6 * (1 + (CHANGES[change](night - ONSET + 1) if night >= ONSET else 0)) * draw.gauss(1, SCATTER)
        if draw.random() < outliers:
            level *= draw.uniform(1.05, 1.3)
        values.append(statistics.median(level * draw.gauss(1, SCATTER) for _ in range(REPEATS)))
    return values


def question(change, seed, outliers=0):
    """The series, the first night on which a report counts, and the earliest start that it may name."""
    values = simulate(change, seed, outliers)
    return (values, 5, 1) if change == "none" else (values, ONSET, ONSET - 10)


def first_report(values, first_night, earliest_start):
    """The night on which compare would first warn of a change point."""
    from ansible_collections.boardlab.nsight.plugins.plugin_utils._gate.change_points import change_points

    figure = {"label": "time", "key": "time", "unit": "ns", "higher_is_better": False}
    series = [
        (
            {"run_id": str(night), "labels": {}},
            {"conditions": "", "method": "", "figures": [{**figure, "value": value}]},
        )
        for night, value in enumerate(values, 1)
    ]
    for night in range(first_night, len(values) + 1):
        points = change_points(series[:night], figure)
        if any(point["state"] == "worse" and int(point["run_id"]) >= earliest_start for point in points):
            return night
    return None
