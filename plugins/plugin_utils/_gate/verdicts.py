# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges one job on one board against its baseline and its budgets."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence

from ...module_utils._counting import counted
from ...module_utils._records.finding import Finding, errors, finding
from ...module_utils._records.manifest import Manifest
from .._config.gates import Gate
from .._runs.causes import causes_of
from .._runs.comparison import Check, Comparison, new_comparison
from .._runs.measures import ran_for_a_set_time
from .._runs.result import JobResults, Repeat
from .._runs.tracked import CONDITIONS, Facts
from .._runs.wording import amount, change
from .baselines import Baseline
from .checks import Checking

# What someone may well have changed in order to see its effect.
_CIRCUMSTANCES: Facts = {
    "board model": lambda manifest: manifest["board"]["model"],
    "release": lambda manifest: manifest["board"]["release"],
    "driver": lambda manifest: manifest["board"]["driver"],
}
_NAMED_CHANGES = 5
_BY_SPAN = ("energy", "mean_power", "peak_power")
_SPANS = {"capture": "the capture alone", "all": "the profiler's start and import too"}
_WORST_FIRST = ("regressed", "over_budget", "incomparable", "no_baseline", "inconclusive", "improved", "passed")


def compare_result(result: JobResults, baseline: Baseline, gates: list[Gate], limit: float, strict: bool) -> Comparison:
    """`strict` makes differing conditions an error."""
    if not result.ok:
        return new_comparison(result.pair, result.job_name, "failed", [failure_of(result)])
    gates = gates or [Gate()]
    severity = "error" if strict else "warning"
    runs, findings, differs = _usable_runs(result, baseline, severity)
    if not any(gate.needs_baseline for gate in gates):
        # Beside a budget, the baseline is only shown.
        runs, findings, differs = {} if differs else runs, findings if baseline.in_same_run else [], False
    before = [run.good for run in runs.values()]

    checking = Checking(before, result.repeats, limit)
    for gate in gates if runs else [gate for gate in gates if gate.budgets]:
        checking.add(gate)
    checks = checking.checks()
    by_span = [item for item in checks if item.subject in _BY_SPAN and checks[item]["limit_percent"] is not None]
    if by_span and (spans := _other_span(before, result.repeats)):
        checking.findings.append(
            finding("conditions_differ", spans, severity=severity, remedy="Accept a new baseline.")
        )
        differs = True
        checks = {
            item: check for item, check in checks.items() if item not in by_span or check["verdict"] == "over_budget"
        }
    judged = list(checks.values())
    verdicts = {check["verdict"] for check in judged}
    verdicts |= {"incomparable"} if differs or errors(checking.findings) else set()
    verdicts |= {"no_baseline"} if errors(findings) and not runs else set()
    verdict = min(verdicts, key=_WORST_FIRST.index, default="no_baseline")
    comparison = new_comparison(result.pair, result.job_name, verdict, _changes(judged) + findings + checking.findings)
    comparison["baseline_runs"], comparison["reason"], comparison["checks"] = list(runs), baseline.reason, judged
    if before:
        old, new = ([repeat.summary for repeat in side] for side in (before[-1], result.repeats))
        comparison["causes"] = causes_of(old, new, ran_for_a_set_time([*before[-1], *result.repeats]))
        comparison["baseline_folder"] = os.path.relpath(before[-1][0].folder.parent, result.repeats[0].folder.parent)
    return comparison


def failure_of(result: JobResults) -> Finding:
    failed = f"{len(result.repeats) - len(result.good)} of {counted(len(result.repeats), 'repeat')} failed."
    causes = [f"{item['code']}: {item['message']}" for item in errors(result.findings)[:1]]
    return finding("result_failed", " ".join([failed, *causes]))


def _usable_runs(
    result: JobResults, baseline: Baseline, severity: str
) -> tuple[dict[str, JobResults], list[Finding], bool]:
    """The baseline's runs, what to say about them, and whether they had other conditions."""
    if not baseline.results:
        return {}, baseline.findings or [finding("no_baseline", "There is nothing to compare this result with.")], False
    runs, findings = _comparable_runs(result, baseline.results)
    # The points of a matrix differ only as the job asks.
    conditions, circumstances = ({}, CONDITIONS) if baseline.in_same_run else (CONDITIONS, _CIRCUMSTANCES)
    differences = _differences(conditions, [repeat for run in runs.values() for repeat in run.good], result.repeats)
    if differences:
        findings.append(finding("conditions_differ", differences, severity=severity))
    if changed := _differences(circumstances, [*runs.values()][-1].good, result.repeats):
        remedy = "Nothing is needed if that is the change under test."
        findings.append(finding("conditions_differ", changed, severity="warning", remedy=remedy))
    return runs, findings, bool(differences)


def _comparable_runs(result: JobResults, runs: dict[str, JobResults]) -> tuple[dict[str, JobResults], list[Finding]]:
    """Leave out runs taken under other conditions, as long as some are left."""
    alike = {name: run for name, run in runs.items() if not _differences(CONDITIONS, run.good, result.repeats)}
    if len(alike) in (0, len(runs)):
        return dict(runs), []
    message = f"{len(runs) - len(alike)} of the baseline's {len(runs)} runs had other conditions, and were left out."
    return alike, [finding("conditions_differ", message, severity="warning", remedy="Nothing is needed.")]


def _differences(facts: Facts, before: Sequence[Repeat], now: Sequence[Repeat]) -> str:
    def seen(repeats: Sequence[Repeat], fact: Callable[[Manifest], object]) -> str:
        words = {"True": "on", "False": "off", "None": "unknown"}
        values = {str(fact(repeat.manifest)) for repeat in repeats}
        return " and ".join(sorted(words.get(value, value) for value in values))

    values = {title: (seen(now, fact), seen(before, fact)) for title, fact in facts.items()}
    return " ".join(
        f"The {title} is {new}; the baseline's was {old}." for title, (new, old) in values.items() if new != old
    )


def _other_span(before: list[list[Repeat]], now: Sequence[Repeat]) -> str:
    """Telemetry that does not say what it covers is from a release that knew no window."""

    def spans(repeats: Iterable[Repeat]) -> str:
        covered = {item.summary.telemetry.get("covers", "all") for item in repeats if item.summary.telemetry}
        return " or ".join(sorted(_SPANS.get(span, span) for span in covered))

    new, old = spans(now), spans(repeat for run in before for repeat in run)
    return f"Energy and power cover {new}; the baseline's covered {old}. They were not judged." if new != old else ""


def _changes(checks: list[Check]) -> list[Finding]:
    findings = []
    largest_first = sorted(checks, key=lambda check: -abs(check["change_percent"] or 0))
    for verdict, code in (("regressed", "regression"), ("over_budget",) * 2, ("inconclusive",) * 2):
        moved = [check for check in largest_first if check["verdict"] == verdict]
        findings += [finding(code, _sentence(check)) for check in moved[:_NAMED_CHANGES]]
    if any(
        check["noise_percent"] is None and check["baseline"] and check["limit_percent"] is not None for check in checks
    ):
        findings.append(finding("noise_unknown", "With one repeat on each side, noise cannot be told from change."))
    return findings


def _sentence(check: Check) -> str:
    before, after = amount(check["baseline"], check["unit"]), amount(check["candidate"], check["unit"])
    if check["verdict"] == "over_budget":
        is_above = check["max"] is not None and check["candidate"] > check["max"]
        bound = (check["max"] if is_above else check["min"]) or 0
        budget = amount(bound, check["unit"])
        # Three digits may not tell the two apart.
        gap = f"{amount(abs(check['candidate'] - bound), check['unit'])} " if budget == after else ""
        return f"{check['label']} is {after}, {gap}{'above its max' if is_above else 'below its min'} of {budget}."
    noise = "" if check["noise_percent"] is None else f", noise {check['noise_percent']:.1f}%"
    moved = f"{check['label']} went from {before} to {after}: {change(check['change_percent'])}"
    return f"{moved} (limit {check['limit_percent']:g}%{noise})."
