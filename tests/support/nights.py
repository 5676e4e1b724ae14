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
