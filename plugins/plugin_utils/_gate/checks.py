# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns a job's gates into checks: each figure against its baseline and its budget."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...module_utils._records.finding import Finding, finding
from .._config.coerce import suggestion
from .._config.gates import FIGURES, Gate
from .._config.quantities import unit_remedy
from .._runs.comparison import Check
from .._runs.gated import gated_measures
from .._runs.measures import Measure, own_measures
from .._runs.result import Repeat
from .._runs.rows import rows_by_name
from .._runs.wording import short_name
from .default_gate import default_limit, further_measures
from .noise import judge

_NAMED = 5


@dataclass
class _Demands:
    """What all the gates on one figure ask of it."""

    limit_percent: float | None = None
    max: list[float] = field(default_factory=list)
    min: list[float] = field(default_factory=list)


class Checking:
    """`before` holds the good repeats of each run of the baseline, and may be empty."""

    def __init__(self, before: list[list[Repeat]], now: list[Repeat], limit_percent: float) -> None:
        self.findings: list[Finding] = []
        self._before, self._now, self._limit = before, now, limit_percent
        self._demands: dict[Measure, _Demands] = {}

    def add(self, gate: Gate) -> None:
        last = self._before[-1] if self._before else []
        offered = [measure for measure in gated_measures(gate, self._now, last) if measure.values(self._now)]
        if gate.needs_baseline and last:
            self._add_limits(gate, last, offered)
        elif not offered and gate.subject != "default":
            self.findings.append(self._unmatched(gate))
        for measure in offered if gate.budgets else ():
            self._add_budgets(gate, measure)

    def checks(self) -> dict[Measure, Check]:
        return {measure: self._check(measure, demands) for measure, demands in self._demands.items()}

    def _add_limits(self, gate: Gate, before: list[Repeat], offered: list[Measure]) -> None:
        wanted = [measure for measure in gated_measures(gate, before, self._now) if measure.values(before)]
        # Where both sides have a figure, it is today's job that says which way is better.
        today = {measure: measure for measure in offered}
        either = (today.get(measure, measure) for measure in dict.fromkeys(wanted + offered))
        shared = [measure for measure in either if measure.values(before) and measure.values(self._now)]
        if lost := [measure for measure in wanted if not measure.values(self._now)]:
            names = ", ".join(measure.label for measure in lost[:_NAMED])
            severity = "error" if lost == wanted else "warning"
            self.findings.append(finding("gate_unmatched", f"Only the baseline has {names}.", severity=severity))
        elif offered and not shared:
            self.findings.append(finding("no_baseline", f"The gate ({gate.subject}) matches nothing in the baseline."))
        elif not shared:
            self.findings.append(self._unmatched(gate))
        is_default = not (gate.table or gate.figure)
        limit = self._limit if gate.percent is None else gate.percent
        for measure in shared + (further_measures(shared, before, self._now) if is_default else []):
            demands = self._demands.setdefault(measure, _Demands())
            if demands.limit_percent is None:
                demands.limit_percent = default_limit(measure, limit, before, self._now) if is_default else limit

    def _add_budgets(self, gate: Gate, measure: Measure) -> None:
        for key, quantity in gate.budgets.items():
            # A figure called fps needs no unit for 30fps to be understood.
            value = quantity.in_unit(measure.unit or measure.name)
            if value is None:
                unit = f"is in {measure.unit}" if measure.unit else "has no unit"
                message = f"The {key} of {measure.label} is {quantity.document()}, but that figure {unit}."
                self.findings.append(finding("gate_unmatched", message, remedy=unit_remedy(measure.unit)))
            else:
                getattr(self._demands.setdefault(measure, _Demands()), key).append(value)

    def _unmatched(self, gate: Gate) -> Finding:
        return finding("gate_unmatched", f"The gate ({gate.subject}) matches nothing.", remedy=_hint(gate, self._now))

    def _check(self, measure: Measure, demands: _Demands) -> Check:
        values = measure.values(self._now)
        check: Check = {
            "label": measure.label,
            "name": measure.name,
            "unit": measure.unit,
            "limit_percent": demands.limit_percent,
            "max": min(demands.max, default=None),
            "min": max(demands.min, default=None),
            "baseline": None,
            "candidate": statistics.median(values),
            "change_percent": None,
            "noise_percent": None,
            "verdict": "passed",
        }
        if samples := [sample for sample in map(measure.values, self._before) if sample]:
            limit = math.inf if demands.limit_percent is None else demands.limit_percent
            judged = judge(samples, values, limit, measure.higher_is_better, counted=measure.unit == "samples")
            check["baseline"], check["verdict"] = judged.baseline, judged.verdict
            check["change_percent"], check["noise_percent"] = judged.change_percent, judged.noise_percent
        if not max(demands.min, default=-math.inf) <= check["candidate"] <= min(demands.max, default=math.inf):
            check["verdict"] = "over_budget"
        return check


def _hint(gate: Gate, repeats: Sequence[Repeat]) -> str | None:
    summary = repeats[0].summary
    if gate.figure:
        known = [*(measure.name for measure in own_measures(repeats)), *FIGURES]
        return "Check that the job and the board give it." if gate.figure in known else suggestion(gate.figure, known)
    parts = {
        "The largest rows are": list(rows_by_name(summary, gate.table)) if gate.table else [],
        "The processes are": [process["name"] for process in summary.processes] if gate.process else [],
    }
    lists = [
        f"{title}: {', '.join(short_name(gate.table, name) for name in list(dict.fromkeys(names))[:_NAMED])}."
        for title, names in parts.items()
        if names
    ]
    return " ".join(["Take the name from summary.json.", *lists]) if lists else None
