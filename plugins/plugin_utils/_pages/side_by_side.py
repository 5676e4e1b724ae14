# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One job's boards and matrix values beside each other, each as a ratio to the best, with its noise."""

from __future__ import annotations

from ...module_utils._typing import Json
from .._figures.measures import WALL_TIME, Measure
from .._gate.gates import telling_measures
from .._gate.noise import judge
from .._runs.result import JobResults
from .._runs.wording import natural

_SHARED_FIGURES = 2


def side_by_side(results: list[JobResults]) -> list[Json]:
    """For each job that ran on several boards or with several matrix values, the figures that most of them share."""
    by_job: dict[str, list[JobResults]] = {}
    for result in results:
        if result.good:
            by_job.setdefault(result.job_name, []).append(result)
    groups = []
    for job_name, members in by_job.items():
        members.sort(key=lambda result: natural((result.job, result.host)))
        charts = [_bars(measure, members) for measure in telling_measures(members[0])[: 4 * _SHARED_FIGURES]]
        charts = sorted((chart for chart in charts if len(chart["bars"]) > 1), key=lambda chart: -len(chart["bars"]))
        # Wall time includes the profiler's own, so it is shown only where nothing else is shared as widely.
        charts = charts[:1] + [chart for chart in charts[1:] if chart["measure"] != WALL_TIME]
        groups += [{"job_name": job_name, **chart} for chart in charts[:_SHARED_FIGURES]]
    return groups


def _bars(measure: Measure, members: list[JobResults]) -> Json:
    medians = [(measure.median(result.good) or 0, result) for result in members]
    known = [(value, result) for value, result in medians if value > 0]
    if not known:
        return {"bars": []}
    best, leader = (max if measure.higher_is_better else min)(known, key=lambda item: item[0])
    largest = max(value for value, _ in known)
    bars = []
    for value, result in known:
        # Scatter grows with the figure, so each side is taken as a share of its own median.
        theirs = [each / best for each in measure.values(leader.good)]
        own = [each / value for each in measure.values(result.good)]
        percent = judge([theirs], own, 0, measure.higher_is_better).noise_percent
        ratio = value / best
        noise = None if percent is None else ratio * percent / 100
        bar = {"result": result, "value": value, "share": value / largest, "ratio": ratio, "noise": noise}
        bars.append({**bar, "is_best": result is leader})
    return {"measure": measure, "bars": bars}
