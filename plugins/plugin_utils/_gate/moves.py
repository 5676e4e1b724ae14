# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Step 7: which checks fail, and the words for them."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._records.finding import Finding, finding
from .._runs.comparison import Check, Verdict
from .._runs.wording import amount, change, is_manifold

_NAMED_CHANGES = 5
# Of the limit. Under a limit of zero, any doubt would fail.
_FAR, _LEAST_LIMIT = 4, 1
_PAST_THE_LIMIT = (Verdict.REGRESSED, Verdict.INCONCLUSIVE)
_CODES = {Verdict.REGRESSED: "regression", Verdict.OVER_BUDGET: "over_budget", Verdict.INCONCLUSIVE: "inconclusive"}


def is_far_past(check: Check) -> bool:
    return _is_past(check) and abs(check["change_percent"] or 0) >= _FAR * max(
        check["limit_percent"] or 0, _LEAST_LIMIT
    )


def _is_past(check: Check) -> bool:
    """A figure that is incomplete is inconclusive too, but has lost its limit."""
    return check["verdict"] in _PAST_THE_LIMIT and check["limit_percent"] is not None


def gravity(check: Check) -> int:
    """2 if it fails, 1 if it is in doubt, and else 0."""
    if check["verdict"] in (Verdict.REGRESSED, Verdict.OVER_BUDGET) or is_far_past(check):
        return 2
    return int(check["verdict"] is Verdict.INCONCLUSIVE)


def findings_of(checks: Sequence[Check]) -> list[Finding]:
    findings = []
    for verdict, code in _CODES.items():
        moved = [check for check in checks if check["verdict"] is verdict and (gravity(check) > 1 or _is_past(check))]
        findings += [
            finding(code, sentence_of(check), severity="error" if gravity(check) > 1 else None)
            for check in _most_telling(moved)[:_NAMED_CHANGES]
        ]
    if any(
        check["noise_percent"] is None and check["baseline"] and check["limit_percent"] is not None for check in checks
    ):
        findings.append(finding("noise_unknown", "With one repeat on each side, noise cannot be told from change."))
    return findings


def _most_telling(checks: Sequence[Check]) -> list[Check]:
    """The largest first. Of a row whose median, mean and tail all moved, the first says it all."""
    firsts: dict[object, Check] = {}
    for check in sorted(checks, key=lambda check: -gravity(check)):
        has_budget = check["verdict"] is Verdict.OVER_BUDGET
        firsts.setdefault((check["name"], check["label"] if has_budget else check["label"].partition(" (")[0]), check)
    return sorted(firsts.values(), key=lambda check: (-gravity(check), -abs(check["change_percent"] or 0)))


def sentence_of(check: Check) -> str:
    before, after = amount(check["baseline"], check["unit"]), amount(check["candidate"], check["unit"])
    if check["verdict"] is Verdict.OVER_BUDGET:
        is_above = check["max"] is not None and check["candidate"] > check["max"]
        bound = (check["max"] if is_above else check["min"]) or 0
        budget = amount(bound, check["unit"])
        # Three digits may not tell the two apart.
        gap = f"{amount(abs(check['candidate'] - bound), check['unit'])} " if budget == after else ""
        return f"{check['label']} is {after}, {gap}{'above its max' if is_above else 'below its min'} of {budget}."
    hidden = check["noise_percent"] is None or is_manifold(check["change_percent"])
    noise = "" if hidden else f", noise {check['noise_percent']:.1f}%"
    moved = f"{check['label']} went from {before} to {after}: {change(check['change_percent'])}"
    return f"{moved} (limit {check['limit_percent']:g}%{noise})."
