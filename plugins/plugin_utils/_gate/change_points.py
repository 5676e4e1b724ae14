# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps and drifts in the history of one board and job, and which of them still need attention."""

from __future__ import annotations

from ...module_utils._records.finding import Finding, finding
from .._runs.comparison import ChangePoint
from .._runs.history import PastRun, Series
from .._runs.records import Digest, TrackedFigure
from .._runs.wording import amount, change, labelled
from .conditions import are_alike
from .shifts import Shift, find_shifts

RUNS_SEARCHED = 60
_SMALLEST_PERCENT = 1


def figure_in(digest: Digest, key: str) -> TrackedFigure | None:
    return next((figure for figure in digest["figures"] if figure["key"] == key), None)


def change_points(series: Series, figure: TrackedFigure, accepted_run: str = "") -> list[ChangePoint]:
    """Of one of the last run's figures. Runs under other conditions than the last are left out."""
    order = {run["run_id"]: place for place, (run, _) in enumerate(series)}
    runs, values, last = [], [], series[-1][1]
    for run, digest in series[-RUNS_SEARCHED:]:
        found = figure_in(digest, figure["key"])
        if found and found["unit"] == figure["unit"] and are_alike(digest, last["conditions"], last["method"]):
            runs.append(run)
            values.append(found["value"])
    accepted = sum(order[run["run_id"]] <= order.get(accepted_run, -1) for run in runs) - 1
    shifts = _shifts(values, figure["higher_is_better"], accepted)
    return [
        _change_point(figure, shift, runs[shift.first], _state(shift, shifts[-1].after, accepted, figure))
        for shift in shifts
    ]


def _shifts(values: list[float], higher_is_better: bool, accepted: int) -> list[Shift]:
    shifts = find_shifts(values, higher_is_better)
    if any(shift.first <= accepted < shift.last for shift in shifts):
        # Accepting a run settles a drift only up to that run.
        later = find_shifts(values[accepted:], higher_is_better)
        shifts = [shift for shift in shifts if shift.first <= accepted]
        shifts += [shift._replace(first=shift.first + accepted, last=shift.last + accepted) for shift in later]
    return [shift for shift in shifts if 100 * abs(shift.after - shift.before) >= _SMALLEST_PERCENT * abs(shift.before)]


def _state(shift: Shift, latest: float, accepted: int, figure: TrackedFigure) -> str:
    if (shift.after > shift.before) == figure["higher_is_better"]:
        return "better"
    if shift.first <= accepted:
        return "accepted"
    return "worse" if (latest - shift.before) / (shift.after - shift.before) > 0.5 else "undone"


def _change_point(figure: TrackedFigure, shift: Shift, run: PastRun, state: str) -> ChangePoint:
    return {
        "label": figure["label"],
        "unit": figure["unit"],
        "kind": shift.kind,
        "state": state,
        "run_id": run["run_id"],
        "labels": run["labels"],
        "before": shift.before,
        "after": shift.after,
        "change_percent": 100 * (shift.after - shift.before) / abs(shift.before) if shift.before else None,
    }


def change_point_sentence(point: ChangePoint) -> str:
    before, after = amount(point["before"], point["unit"]), amount(point["after"], point["unit"])
    verb, when = ("stepped", "in") if point["kind"] == "step" else ("drifted", "from about")
    labels = f" ({labelled(point['labels'])})" if point["labels"] else ""
    moved = f"{point['label']} {verb} from {before} to {after} ({change(point['change_percent'])})"
    return f"{moved} {when} run {point['run_id']}{labels}."


def change_point_findings(points: list[ChangePoint], fails: bool) -> list[Finding]:
    severities = {"worse": "error" if fails else "warning", "better": "info"}
    return [
        finding(
            "change_point",
            change_point_sentence(point),
            severity=severities[point["state"]],
            remedy="Nothing is needed." if point["state"] == "better" else None,
        )
        for point in points
        if point["state"] in severities
    ]
