# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges one job on one board against its baseline."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence

from ...module_utils._records.finding import Finding, errors, finding
from ...module_utils._records.manifest import Manifest
from .._config.gates import Gate
from .._runs.causes import causes_of
from .._runs.comparison import Check, Comparison, new_comparison
from .._runs.measures import WALL_TIME, Measure, gated_measures, ran_for_a_set_time
from .._runs.result import JobResults, Repeat
from .._runs.wording import amount, change, counted
from .baselines import Baseline
from .noise import judge

_Facts = dict[str, Callable[[Manifest], object]]

# What changes the figures whatever the workload does.
_CONDITIONS: _Facts = {
    "profiler": lambda manifest: manifest["tool"]["name"],
    "profiler version": lambda manifest: manifest["tool"]["version"],
    "power mode": lambda manifest: manifest["conditions"]["power_mode"],
    "clock lock": lambda manifest: manifest["conditions"]["clocks_locked"],
}
# What someone may well have changed in order to see its effect.
_CIRCUMSTANCES: _Facts = {
    "board model": lambda manifest: manifest["board"]["model"],
    "release": lambda manifest: manifest["board"]["release"],
    "driver": lambda manifest: manifest["board"]["driver"],
}
# Starting a process under a profiler varies by about this much.
_WALL_TIME_JITTER_NS = 100_000_000
_NAMED_CHANGES = 5
_BY_SPAN = ("energy", "mean_power", "peak_power")
_SPANS = {"capture": "the capture alone", "all": "the profiler's start and import too"}


def compare_result(result: JobResults, baseline: Baseline, gates: list[Gate], limit: float, strict: bool) -> Comparison:
    """`strict` makes differing conditions an error."""
    if not result.ok:
        return new_comparison(result.pair, result.job_name, "failed", [failure_of(result)])
    if not baseline.results:
        findings = baseline.findings or [finding("no_baseline", "There is nothing to compare this result with.")]
        return new_comparison(result.pair, result.job_name, "no_baseline", findings)

    runs, findings = _comparable_runs(result, baseline.results)
    before = [earlier.good for earlier in runs.values()]
    differences = _differences(_CONDITIONS, [repeat for run in before for repeat in run], result.repeats)
    if differences:
        findings.append(finding("conditions_differ", differences, severity="error" if strict else "warning"))
    circumstances = _differences(_CIRCUMSTANCES, before[-1], result.repeats)
    if circumstances:
        remedy = "Nothing is needed if that is the change under test."
        findings.append(finding("conditions_differ", circumstances, severity="warning", remedy=remedy))

    checks: dict[Measure, Check] = {}
    for gate in gates or [Gate()]:
        measures, unmatched = _match(gate, before[-1], result.repeats)
        findings += unmatched
        for measure in measures:
            checks.setdefault(measure, _check(measure, before, result.repeats, gate, limit))
    if any(measure.subject in _BY_SPAN for measure in checks) and (spans := _other_span(before, result.repeats)):
        remedy = "Accept a new baseline."
        findings.append(finding("conditions_differ", spans, severity="error" if strict else "warning", remedy=remedy))
        differences += spans
        checks = {measure: check for measure, check in checks.items() if measure.subject not in _BY_SPAN}
    judged = list(checks.values())
    incomparable = bool(errors(findings) or differences)
    comparison = new_comparison(
        result.pair, result.job_name, _verdict(judged, incomparable), _changes(judged) + findings
    )
    comparison["baseline_runs"], comparison["reason"], comparison["checks"] = list(runs), baseline.reason, judged
    comparison["causes"] = causes_of([item.summary for item in before[-1]], [item.summary for item in result.repeats])
    comparison["baseline_folder"] = os.path.relpath(before[-1][0].folder.parent, result.repeats[0].folder.parent)
    return comparison


def failure_of(result: JobResults) -> Finding:
    failed = f"{len(result.repeats) - len(result.good)} of {counted(len(result.repeats), 'repeat')} failed."
    causes = [f"{item['code']}: {item['message']}" for item in errors(result.findings)[:1]]
    return finding("result_failed", " ".join([failed, *causes]))


def _comparable_runs(result: JobResults, runs: dict[str, JobResults]) -> tuple[dict[str, JobResults], list[Finding]]:
    """Leave out runs taken under other conditions, as long as some are left."""
    alike = {name: run for name, run in runs.items() if not _differences(_CONDITIONS, run.good, result.repeats)}
    if len(alike) in (0, len(runs)):
        return dict(runs), []
    message = f"{len(runs) - len(alike)} of the baseline's {len(runs)} runs had other conditions, and were left out."
    return alike, [finding("conditions_differ", message, severity="warning", remedy="Nothing is needed.")]


def _differences(facts: _Facts, before: Sequence[Repeat], now: Sequence[Repeat]) -> str:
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


def _match(gate: Gate, before: Sequence[Repeat], now: Sequence[Repeat]) -> tuple[list[Measure], list[Finding]]:
    """The gate's figures that both sides have, and findings about those that one side lacks."""
    # Either side may be from a release that did not record it.
    set_time = ran_for_a_set_time([*before, *now])
    wanted = [measure for measure in gated_measures(gate, before, set_time) if measure.values(before)]
    offered = [measure for measure in gated_measures(gate, now, set_time) if measure.values(now)]
    shared = [measure for measure in dict.fromkeys(wanted + offered) if measure.values(before) and measure.values(now)]
    lost = [measure for measure in wanted if measure not in shared]
    if lost:
        names = ", ".join(measure.label for measure in lost[:_NAMED_CHANGES])
        severity = "error" if lost == wanted else "warning"
        return shared, [finding("gate_unmatched", f"Only the baseline has {names}.", severity=severity)]
    if shared:
        return shared, []
    if offered:
        return [], [finding("no_baseline", f"The gate ({gate.subject}) matches nothing in the baseline.")]
    return [], [
        finding("gate_unmatched", f"The gate ({gate.subject}) matches nothing.", remedy=_known_names(gate, now))
    ]


def _known_names(gate: Gate, repeats: Sequence[Repeat]) -> str | None:
    rows = repeats[0].summary.timings.get(gate.table, [])
    names = [row["name"][:60] for row in rows[:_NAMED_CHANGES]]
    return f"Take the name from summary.json. The largest rows are: {', '.join(names)}." if names else None


def _check(measure: Measure, before: list[list[Repeat]], now: Sequence[Repeat], gate: Gate, limit: float) -> Check:
    samples = [values for values in map(measure.values, before) if values]
    limit = limit if gate.percent is None else gate.percent
    if measure == WALL_TIME and not gate.figure:
        limit = max(limit, round(100 * _WALL_TIME_JITTER_NS / (max(samples[-1]) or 1)))
    judgement = judge(samples, measure.values(now), limit, measure.higher_is_better)
    return {
        "label": measure.label,
        "name": measure.name,
        "unit": measure.unit,
        "limit_percent": limit,
        "baseline": judgement.baseline,
        "candidate": judgement.candidate,
        "change_percent": judgement.change_percent,
        "noise_percent": judgement.noise_percent,
        "verdict": judgement.verdict,
    }


def _changes(checks: list[Check]) -> list[Finding]:
    findings = []
    largest_first = sorted(checks, key=lambda check: -abs(check["change_percent"] or 0))
    for verdict, code in (("regressed", "regression"), ("inconclusive", "inconclusive")):
        moved = [check for check in largest_first if check["verdict"] == verdict]
        findings += [finding(code, _sentence(check)) for check in moved[:_NAMED_CHANGES]]
    if any(check["noise_percent"] is None and check["baseline"] for check in checks):
        findings.append(finding("noise_unknown", "With one repeat on each side, noise cannot be told from change."))
    return findings


def _sentence(check: Check) -> str:
    before, after = amount(check["baseline"], check["unit"]), amount(check["candidate"], check["unit"])
    noise = "" if check["noise_percent"] is None else f", noise {check['noise_percent']:.1f}%"
    moved = f"{check['label']} went from {before} to {after}: {change(check['change_percent'])}"
    return f"{moved} (limit {check['limit_percent']:g}%{noise})."


def _verdict(checks: list[Check], incomparable: bool) -> str:
    verdicts = {check["verdict"] for check in checks} | ({"incomparable"} if incomparable else set())
    order = ("regressed", "incomparable", "inconclusive", "improved", "passed")
    return next((verdict for verdict in order if verdict in verdicts), "no_baseline")
