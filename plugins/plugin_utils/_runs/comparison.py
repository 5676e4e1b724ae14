# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What compare said of one job on one board, as run.json stores it."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypedDict, cast

from ...module_utils._records.finding import Finding, errors, read_finding
from ...module_utils._typing import Json
from .causes import Cause, top_cause
from .result import Pair


class Check(TypedDict):
    """One figure against its baseline and its budget."""

    label: str
    # The row's whole name, where the figure is a row's.
    name: str
    unit: str
    # None if only a budget is judged.
    limit_percent: float | None
    max: float | None
    min: float | None
    # None if a budget is judged with no baseline.
    baseline: float | None
    candidate: float
    # None if there is no baseline, or it is zero and the candidate is not.
    change_percent: float | None
    # None if no repeat shows it.
    noise_percent: float | None
    verdict: str


class ChangePoint(TypedDict):
    """A `step` or a `drift` in the history of a figure, with the run in which it began."""

    label: str
    unit: str
    kind: str
    # worse, better, or worse and since then accepted or undone.
    state: str
    run_id: str
    labels: dict[str, str]
    before: float
    after: float
    change_percent: float | None


class Versus(TypedDict):
    """The result's `value` on the axis, and the `first`, against which it is judged."""

    axis: str
    first: str
    value: str


class Comparison(TypedDict):
    """It fails compare if a finding is an error."""

    host: str
    job: str
    job_name: str
    verdict: str
    baseline_runs: list[str]
    reason: str
    versus: Versus | None
    checks: list[Check]
    change_points: list[ChangePoint]
    causes: list[Cause]
    # The way from the job's folder to that of the baseline which the causes are from.
    baseline_folder: str
    findings: list[Finding]


def new_comparison(pair: Pair, job_name: str, verdict: str, findings: list[Finding]) -> Comparison:
    host, job = pair
    return Comparison(
        host=host,
        job=job,
        job_name=job_name,
        verdict=verdict,
        baseline_runs=[],
        reason="",
        versus=None,
        checks=[],
        change_points=[],
        causes=[],
        baseline_folder="",
        findings=findings,
    )


def read_comparison(stored: Json) -> Comparison:
    findings = [read_finding(item) for item in stored["findings"]]
    comparison = new_comparison((stored["host"], stored["job"]), stored["job_name"], stored["verdict"], findings)
    comparison["baseline_runs"], comparison["reason"] = list(stored["baseline_runs"]), stored["reason"]
    comparison["checks"] = [
        cast(Check, {key: {"max": None, "min": None, **check}[key] for key in Check.__annotations__})
        for check in stored["checks"]
    ]
    comparison["versus"] = stored.get("versus")
    comparison["change_points"] = [
        cast(ChangePoint, {key: point[key] for key in ChangePoint.__annotations__})
        for point in stored.get("change_points", [])
    ]
    comparison["causes"] = [cast(Cause, dict(cause)) for cause in stored.get("causes", [])]
    comparison["baseline_folder"] = str(stored.get("baseline_folder", ""))
    return comparison


def main_cause(comparison: Comparison) -> Cause | None:
    """Causes are times, so they explain no change in memory."""
    moved = {check["verdict"] for check in comparison["checks"] if check["unit"] != "B"}
    if moved & {"regressed", "over_budget", "inconclusive"}:
        return top_cause(comparison["causes"], slower=True)
    return top_cause(comparison["causes"], slower=False) if "improved" in moved else None


def verdict_of(comparisons: Collection[Comparison]) -> str | None:
    """The worst that compare said, if it has been asked."""
    failing = {item["verdict"] for item in comparisons if errors(item["findings"])}
    if failing:
        return "regressed" if "regressed" in failing else "failed"
    if any(item["verdict"] == "inconclusive" for item in comparisons):
        return "inconclusive"
    return "passed" if comparisons else None
