# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges one job on one board against its baseline."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._findings.model import Finding, errors, finding
from ...module_utils._reports.summary import TIMED_TABLES
from ...module_utils._typing import Json
from .baselines import Baseline
from .measures import WALL_TIME, Measure, gated_measures
from .noise import judge
from .result import Pair, Repeat, Result
from .wording import amount, change, counted

# What changes the figures whatever the workload does, as (section of the manifest, field).
_CONDITIONS = {
    "profiler": ("tool", "name"),
    "profiler version": ("tool", "version"),
    "power mode": ("conditions", "power_mode"),
    "clock lock": ("conditions", "clocks_locked"),
}
# What someone may well have changed in order to see its effect.
_CIRCUMSTANCES = {"board model": ("board", "model"), "release": ("board", "release"), "driver": ("board", "driver")}
# Starting a process under a profiler varies by about this much.
_WALL_TIME_JITTER_NS = 100_000_000
_NAMED_CHANGES = 5


def comparison(pair: Pair, job_name: str, verdict: str, findings: list[Finding]) -> Json:
    """An entry of run.json's comparisons. It fails compare if a finding is an error."""
    host, job = pair
    entry: Json = {"host": host, "job": job, "job_name": job_name, "verdict": verdict}
    return {**entry, "baseline_runs": [], "reason": "", "checks": [], "findings": findings}


def compare_result(result: Result, baseline: Baseline, gates: list[Json], limit: float, strict: bool) -> Json:
    """`strict` makes differing conditions an error."""
    if not result.ok:
        return comparison(result.pair, result.job_name, "failed", [failure_of(result)])
    if not baseline.results:
        findings = baseline.findings or [finding("no_baseline", "There is nothing to compare this result with.")]
        return comparison(result.pair, result.job_name, "no_baseline", findings)

    runs, findings = _comparable_runs(result, baseline.results)
    before = [earlier.good for earlier in runs.values()]
    differences = _differences(_CONDITIONS, [repeat for run in before for repeat in run], result.repeats)
    if differences:
        findings.append(finding("conditions_differ", differences, severity="error" if strict else "warning"))
    circumstances = _differences(_CIRCUMSTANCES, before[-1], result.repeats)
    if circumstances:
        remedy = "Nothing is needed if that is the change under test."
        findings.append(finding("conditions_differ", circumstances, severity="warning", remedy=remedy))

    checks: dict[Measure, Json] = {}
    for gate in gates or [{}]:
        measures, unmatched = _match(gate, before[-1], result.repeats)
        findings += unmatched
        for measure in measures:
            checks.setdefault(measure, _check(measure, before, result.repeats, gate, limit))
    judged = list(checks.values())
    incomparable = bool(errors(findings) or differences)
    return {
        **comparison(result.pair, result.job_name, _verdict(judged, incomparable), _changes(judged) + findings),
        "baseline_runs": list(runs),
        "reason": baseline.reason,
        "checks": judged,
    }


def failure_of(result: Result) -> Finding:
    failed = f"{len(result.repeats) - len(result.good)} of {counted(len(result.repeats), 'repeat')} failed."
    causes = [f"{item['code']}: {item['message']}" for item in errors(result.findings)[:1]]
    return finding("result_failed", " ".join([failed, *causes]))


def _comparable_runs(result: Result, runs: dict[str, Result]) -> tuple[dict[str, Result], list[Finding]]:
    """Leave out runs taken under other conditions, as long as some are left."""
    alike = {name: run for name, run in runs.items() if not _differences(_CONDITIONS, run.good, result.repeats)}
    if len(alike) in (0, len(runs)):
        return dict(runs), []
    message = f"{len(runs) - len(alike)} of the baseline's {len(runs)} runs had other conditions, and were left out."
    return alike, [finding("conditions_differ", message, severity="warning", remedy="Nothing is needed.")]


def _differences(fields: dict[str, tuple[str, str]], before: Sequence[Repeat], now: Sequence[Repeat]) -> str:
    def seen(repeats: Sequence[Repeat], section: str, key: str) -> str:
        words = {"True": "on", "False": "off", "None": "unknown"}
        values = {str(repeat.manifest[section].get(key)) for repeat in repeats}
        return " and ".join(sorted(words.get(value, value) for value in values))

    values = {title: (seen(now, *field), seen(before, *field)) for title, field in fields.items()}
    return " ".join(
        f"The {title} is {new}; the baseline's was {old}." for title, (new, old) in values.items() if new != old
    )


def _match(gate: Json, before: Sequence[Repeat], now: Sequence[Repeat]) -> tuple[list[Measure], list[Finding]]:
    """The gate's figures that both sides have, and findings about those that one side lacks."""
    wanted = [measure for measure in gated_measures(gate, before) if measure.values(before)]
    offered = [measure for measure in gated_measures(gate, now) if measure.values(now)]
    shared = [measure for measure in dict.fromkeys(wanted + offered) if measure.values(before) and measure.values(now)]
    lost = [measure for measure in wanted if measure not in shared]
    if lost:
        names = ", ".join(measure.label for measure in lost[:_NAMED_CHANGES])
        severity = "error" if lost == wanted else "warning"
        return shared, [finding("gate_unmatched", f"Only the baseline has {names}.", severity=severity)]
    if shared:
        return shared, []
    subject = next((f"{key}: {gate[key]}" for key in (*TIMED_TABLES, "figure") if key in gate), "default")
    if offered:
        return [], [finding("no_baseline", f"The gate ({subject}) matches nothing in the baseline.")]
    return [], [finding("gate_unmatched", f"The gate ({subject}) matches nothing.", remedy=_known_names(gate, now))]


def _known_names(gate: Json, repeats: Sequence[Repeat]) -> str | None:
    rows = [row for table in TIMED_TABLES if table in gate for row in repeats[0].summary[table]]
    names = [row["name"][:60] for row in rows[:_NAMED_CHANGES]]
    return f"Take the name from summary.json. The largest rows are: {', '.join(names)}." if names else None


def _check(measure: Measure, before: list[list[Repeat]], now: Sequence[Repeat], gate: Json, limit: float) -> Json:
    samples = [values for values in map(measure.values, before) if values]
    limit = gate.get("percent", limit)
    if measure == WALL_TIME and "figure" not in gate:
        limit = max(limit, round(100 * _WALL_TIME_JITTER_NS / (max(samples[-1]) or 1)))
    judgement = judge(samples, measure.values(now), limit, measure.higher_is_better)
    figure = {"label": measure.label, "name": measure.name, "unit": measure.unit}
    return {**figure, "limit_percent": limit, **judgement._asdict()}


def _changes(checks: list[Json]) -> list[Finding]:
    findings = []
    largest_first = sorted(checks, key=lambda check: -abs(check["change_percent"] or 0))
    for verdict, code in (("regressed", "regression"), ("inconclusive", "inconclusive")):
        moved = [check for check in largest_first if check["verdict"] == verdict]
        findings += [finding(code, _sentence(check)) for check in moved[:_NAMED_CHANGES]]
    if any(check["noise_percent"] is None and check["baseline"] for check in checks):
        findings.append(finding("noise_unknown", "With one repeat on each side, noise cannot be told from change."))
    return findings


def _sentence(check: Json) -> str:
    before, after = amount(check["baseline"], check["unit"]), amount(check["candidate"], check["unit"])
    noise = "" if check["noise_percent"] is None else f", noise {check['noise_percent']:.1f}%"
    moved = f"{check['label']} went from {before} to {after}: {change(check['change_percent'])}"
    return f"{moved} (limit {check['limit_percent']:g}%{noise})."


def _verdict(checks: list[Json], incomparable: bool) -> str:
    verdicts = {check["verdict"] for check in checks} | ({"incomparable"} if incomparable else set())
    order = ("regressed", "incomparable", "inconclusive", "improved", "passed")
    return next((verdict for verdict in order if verdict in verdicts), "no_baseline")
