# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How much work a table's rows hold: each row over a side's repeats, and sums that count nested ranges once."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._analysis.parts import Row
from .._analysis.summary import time_of
from .._analysis.tables.registry import TABLES
from .._runs.result import Repeat
from .._runs.wording import short_name
from .measures import GPU_TIME, OWN, Measure
from .rows import folded_rows


class Work(NamedTuple):
    """Medians over the repeats."""

    calls: float
    total_ns: float
    # None if the results do not say.
    loading: bool | None
    # Its own name, or those of the numbered ranges that it stands for.
    names: Sequence[str]


def work_of(repeats: Sequence[Repeat], table: str) -> dict[str, Work]:
    """The rows that half of the repeats or more have, the largest first."""
    found: dict[str, list[Row]] = {}
    for repeat in repeats:
        for name, row in folded_rows(repeat.summary, table).items():
            if row["count"]:
                found.setdefault(name, []).append(row)
    work = {
        name: Work(
            statistics.median(row["count"] for row in rows),
            statistics.median(map(time_of, rows)),
            2 * sum(row["loading"] for row in rows) > len(rows) if all("loading" in row for row in rows) else None,
            rows[0].get("members") or [name],
        )
        for name, rows in found.items()
        if 2 * len(rows) >= len(repeats)
    }
    return dict(sorted(work.items(), key=lambda item: -item[1].total_ns))


def enclosing(repeat: Repeat, table: str, name: str) -> Iterator[str]:
    """The ranges around this one, from the inside out."""
    rows, seen = folded_rows(repeat.summary, table), {name}
    while name in rows and (name := rows[name].get("parent") or "") and name not in seen:
        seen.add(name)
        yield name


def outermost(repeats: Sequence[Repeat], table: str, names: Collection[str]) -> frozenset[str]:
    """Those that lie in none of the others, in any repeat."""
    return frozenset(
        name for name in names if not any(outer in names for each in repeats for outer in enclosing(each, table, name))
    )


@dataclass(frozen=True)
class Calls(Measure):
    """In a set time, where more is better."""

    stat: str = "count"

    @property
    def label(self) -> str:
        counted = "matches" if self.subject == OWN else "calls"
        return f"{super().label.removesuffix('(count)')}({counted} in the set time)"

    @property
    def higher_is_better(self) -> bool:
        return True


@dataclass(frozen=True)
class Sum(Measure):
    """The time of several rows. `median_ns` takes each call at its row's median, `total_ns` all but the longest."""

    names: frozenset[str] = frozenset()
    # What the rows have in common, as in "ranges".
    title: str = ""

    @property
    def label(self) -> str:
        return f"{self.title} ({'usual time' if self.stat == 'median_ns' else 'total'})"

    def of(self, repeat: Repeat) -> float | None:
        rows = folded_rows(repeat.summary, self.subject)
        counted = outermost([repeat], self.subject, {name for name in self.names & rows.keys() if rows[name]["count"]})
        return sum(self._time(rows[name]) * _outer_share(rows[name]) for name in counted) if rows else None

    def _time(self, row: Row) -> float:
        if row["count"] < 2 or (median := row.get("median_ns")) is None:
            return time_of(row)
        if self.stat == "median_ns":
            return float(row["count"] * median)
        # The first call often warms a cache. A call that was cut off is not in the total.
        longest = row.get("max_ns") if row.get("max_ns") != row.get("open_ns") else None
        return float(time_of(row) - (longest or median) + median)


def _outer_share(row: Row) -> float:
    inner = int(row.get("inner_calls", 0))
    return 1 - inner / max(int(row["count"]), inner + 1)


@dataclass(frozen=True)
class Span(Measure):
    """From the first start of the `loop`'s ranges to the last end of all these, whatever lies between."""

    stat: str = "total_ns"
    loop: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()

    @property
    def label(self) -> str:
        return "time from the loop's start to the last range"

    def of(self, repeat: Repeat) -> float | None:
        rows = folded_rows(repeat.summary, self.subject)
        timed = {name: rows[name] for name in self.names & rows.keys() if rows[name].get("last_stop_ns")}
        loop = [row for name, row in timed.items() if name in self.loop and row["count"]]
        if not loop:
            return None
        # The first call often warms a cache.
        longest = max((row["max_ns"] or 0) - (row["median_ns"] or 0) for row in loop)
        start = min(row["first_start_ns"] for row in loop)
        return float(max(max(row["last_stop_ns"] for row in timed.values()) - start - longest, 0))


@dataclass(frozen=True)
class ForEachCall(Measure):
    """A time, shared among the calls of this row."""

    time: Measure = GPU_TIME

    @property
    def label(self) -> str:
        return f"{self.time.label} for each {TABLES[self.subject].words.label} {short_name(self.subject, self.name)}"

    @property
    def unit(self) -> str:
        return "ns"

    def of(self, repeat: Repeat) -> float | None:
        time, calls = self.time.of(repeat), self.row_in(repeat).get("count")
        return time / calls if time is not None and calls else None
