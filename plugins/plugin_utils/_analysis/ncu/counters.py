# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the metrics of Nsight Compute's launches add up to, and the advice of its own rules."""

from __future__ import annotations

import re
from typing import cast

from ..durations import rate
from ..parts import Advice, Row

PERCENTAGES = ("compute_percent", "tensor_percent", "memory_percent", "occupancy_percent")
_SECTOR_BYTES = 32


def traffic(figures: dict[str, float]) -> tuple[float, float] | None:
    """Bytes read and written. Tegra has no memory of its own: it shows zero for that, and L2 counts its traffic."""
    read, written = figures.get("dram_read"), figures.get("dram_written")
    if read is not None and written is not None and read + written:
        return read, written
    read, written = figures.get("sectors_read"), figures.get("sectors_written")
    return None if read is None or written is None else (_SECTOR_BYTES * read, _SECTOR_BYTES * written)


class Counters:
    def __init__(self) -> None:
        self._weighted = dict.fromkeys(PERCENTAGES, (0.0, 0.0))
        self._read = self._written = self._counted_ns = 0.0

    def add(self, figures: dict[str, float], count: int = 1) -> None:
        # Percentages are weighted by time, so that they describe where the time went.
        weight = figures["duration"] * count or 1
        for field, (total, weights) in self._weighted.items():
            if field in figures:
                self._weighted[field] = (total + figures[field] * weight, weights + weight)
        moved = traffic(figures)
        if moved:
            self._read += moved[0] * count
            self._written += moved[1] * count
            self._counted_ns += weight

    def add_to(self, row: Row) -> Row:
        counted = self._counted_ns
        means = {
            name: round(total / weights, 2) if weights else None for name, (total, weights) in self._weighted.items()
        }
        row.update(cast(Row, means))
        row["bytes_read"] = round(self._read) if counted else None
        row["bytes_written"] = round(self._written) if counted else None
        row["bytes_per_s"] = rate(self._read + self._written, counted)
        return row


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
