# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The advice of Nsight Compute's own rules, from the rows of its details page."""

from __future__ import annotations

import re

from ..parts import Advice, Row

_KERNELS_ADVISED = 10
_LONGEST_MESSAGE = 2000
# Tegra has no dram__ metrics, and the rules that read them say so for every launch.
_MISSING_METRIC = re.compile(r"metric \S+ could not be found")


class Rules:
    def __init__(self) -> None:
        self._by_kernel: dict[str, dict[str, Advice]] = {}

    def add(self, record: dict[str, str]) -> None:
        """The record's keys are in lower case. Of a kernel's launches, the one with the highest estimate is kept."""
        message = record.get("rule description", "")
        if record.get("rule type") not in ("OPT", "WRN") or not message or _MISSING_METRIC.search(message):
            return
        estimate = re.fullmatch(r"([0-9]{1,3})(?:[.,]([0-9]*))?", record.get("estimated speedup", ""))
        advice: Advice = {
            "name": record.get("rule name", ""),
            "kernel": record["kernel name"],
            "message": message[:_LONGEST_MESSAGE],
            "speedup_percent": float("{}.{}".format(*estimate.groups("0"))) if estimate else None,
            "speedup_scope": record.get("estimated speedup type") or None,
        }
        rules = self._by_kernel.setdefault(record["kernel name"], {})
        name = record.get("rule name", "")
        rules[name] = max(rules.get(name, advice), advice, key=_rank)

    def advice(self, kernels: list[Row]) -> list[Advice]:
        """For the kernels that take the most time."""
        by_kernel = (self._by_kernel.get(row["name"], {}) for row in kernels[:_KERNELS_ADVISED])
        return [advice for rules in by_kernel for advice in sorted(rules.values(), key=_rank, reverse=True)]


def _rank(advice: Advice) -> tuple[bool, float]:
    """A global estimate is of the kernel's time and a local one of one unit's, so the two are not compared."""
    return advice["speedup_scope"] == "global", advice["speedup_percent"] or 0
