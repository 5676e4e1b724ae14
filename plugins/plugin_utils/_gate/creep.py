# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Step 5: small changes that each passed, and that add up to the limit."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Callable

from .._runs.comparison import Check, Verdict
from .._runs.history import Series
from .change_points import RUNS_SEARCHED


def creep_of(check: Check, higher_is_better: bool, series: Series, is_it: Callable[[str], bool]) -> Check | None:
    """The figure against the best level that it has held since its last step. `is_it` knows its stored label."""
    found = [
        (run["run_id"], figure["value"])
        for run, digest in series[-RUNS_SEARCHED:]
        for figure in digest["figures"]
        if is_it(figure["label"]) and figure["unit"] == check["unit"] and figure["value"] > 0
    ]
    limit = check["limit_percent"]
    if len(found) < 2 or not limit or check["candidate"] <= 0:
        return None
    sign = -1 if higher_is_better else 1
    allowed = -math.log(max(1 - limit / 100, 1e-9)) if higher_is_better else math.log1p(limit / 100)
    # Higher is worse from here on.
    values = [sign * math.log(value) for value in (*(value for _, value in found), check["candidate"])]
    # One lucky run is no level.
    levels = [0, *(sorted(range(place - 1, place + 2), key=values.__getitem__)[1] for place in range(1, len(found)))]
    steps = [n for n in range(1, len(levels)) if abs(values[levels[n]] - values[levels[n - 1]]) > allowed]
    start = max(steps, default=0)
    best = min(levels[start:], key=values.__getitem__)
    margin = max(_chance(values[start:]), math.log1p((check["noise_percent"] or 0) / 100))
    if best == len(found) or values[-1] - values[best] <= max(allowed, margin):
        return None
    run_id, level = found[best]
    return {
        **check,
        "label": f"{check['label']} since run {run_id}",
        "max": None,
        "min": None,
        "baseline": level,
        "change_percent": 100 * (check["candidate"] / level - 1),
        "noise_percent": 100 * math.expm1(margin),
        "verdict": Verdict.REGRESSED,
    }


def _chance(values: list[float]) -> float:
    """How far apart chance puts the best and the last of so many runs. Only falls tell it, since a creep has none."""
    falls = [(after - before) ** 2 for before, after in itertools.pairwise(values) if after < before]
    return math.sqrt(statistics.fmean(falls) * 2 * math.log(len(values))) if falls else 0
