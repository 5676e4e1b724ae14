# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges the values of one matrix axis against its first, within one run."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._records.finding import finding, with_severity
from .._config.gates import Gate
from .._runs.comparison import Comparison, Versus, new_comparison
from .._runs.result import JobResults
from .._runs.run import Run
from .baselines import Baseline
from .verdicts import compare_result

_IF_MISSING = "Profile the whole job again."
_IF_SLOWER = "The table What changed, in report.html, ranks the causes. If this is intended, raise the gate's percent."


def compare_versus(run: Run, result: JobResults, gates: list[Gate], limit: float) -> Comparison:
    stored = result.manifest["versus"] or {}
    axis, first = stored["axis"], stored["first"]
    rivals = _rivals(run.results, result, axis)
    value = result.manifest["matrix"].get(axis, "")
    if value == first:
        comparison = _reference(result, gates, bool(rivals))
    else:
        reference = next((rival for rival in rivals if rival.manifest["matrix"].get(axis) == first), None)
        if reference and reference.good:
            baseline = Baseline({run.run_id: reference}, in_same_run=True)
        else:
            message = f"This run has no good result for {axis} {first}, with which {value} is to be compared."
            baseline = Baseline(findings=[finding("result_missing", message, remedy=_IF_MISSING)], in_same_run=True)
        comparison = compare_result(result, baseline, gates, limit, strict=True)
        for item in comparison["findings"]:
            item["remedy"] = _IF_SLOWER if item["code"] == "regression" else item["remedy"]
    comparison["versus"] = Versus(axis=axis, first=first, value=value)
    return comparison


def _rivals(results: Sequence[JobResults], result: JobResults, axis: str) -> list[JobResults]:
    """The results that differ from this one on the axis alone."""

    def place(item: JobResults) -> object:
        return item.job_name, {**item.manifest["matrix"], axis: ""}

    own = place(result)
    return [other for other in results if other.host == result.host and other is not result and place(other) == own]


def _reference(result: JobResults, gates: list[Gate], has_rivals: bool) -> Comparison:
    """Its budgets only warn, or the change that mends a broken budget could never pass."""
    budgets = [gate._replace(percent=None) for gate in gates if gate.budgets]
    comparison = new_comparison(result.pair, result.job_name, "reference", [])
    if budgets or not result.ok:
        comparison = compare_result(result, Baseline(), budgets, 0, strict=True)
    if result.ok:
        comparison["verdict"] = "reference"
        comparison["findings"] = [with_severity("warning", item) for item in comparison["findings"]]
    if result.ok and not has_rivals:
        message = "This run has no result to judge against this one."
        comparison["verdict"] = "missing"
        comparison["findings"].append(finding("result_missing", message, remedy=_IF_MISSING))
    return comparison
