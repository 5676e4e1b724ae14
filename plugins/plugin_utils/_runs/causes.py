# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What explains the difference between two sets of results, the largest part first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from ...module_utils._records.summary import Summary
from .wording import amount, short_name


class Cause(TypedDict):
    """The time of one row on each side. None where that side lacks the row."""

    table: str
    name: str
    before_ns: float | None
    after_ns: float | None


def causes_of(before: Sequence[Summary], after: Sequence[Summary]) -> list[Cause]:
    old, new = _totals(before), _totals(after)
    causes = [Cause(table=key[0], name=key[1], before_ns=old.get(key), after_ns=new.get(key)) for key in old | new]
    return sorted(causes, key=lambda cause: -abs((cause["after_ns"] or 0) - (cause["before_ns"] or 0)))[:20]


def _totals(summaries: Sequence[Summary]) -> dict[tuple[str, str], float]:
    return {(table, row["name"]): row["total_ns"] for table, rows in summaries[0].timings.items() for row in rows}


def cause_sentence(cause: Cause) -> str:
    name = short_name(cause["table"], cause["name"])
    return f"{name} went from {amount(cause['before_ns'], 'ns')} to {amount(cause['after_ns'], 'ns')}."
