# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The statistics of any number of values, in bounded memory."""

import bisect
import itertools
import math
from typing import Dict

from ..._records.figure import FigureStats, ranks

_MOST_DISTINCT = 100000


class Tally:
    """Past so many different values it rounds them, which touches only the median and the percentiles."""

    def __init__(self) -> None:
        self.count = 0
        self._counts: Dict[float, int] = {}
        self._digits = 0
        self._total = 0.0
        self._least, self._greatest = math.inf, -math.inf

    def add(self, value: float) -> None:
        self.count += 1
        self._total += value
        if not self._least <= value <= self._greatest:
            self._least, self._greatest = min(self._least, value), max(self._greatest, value)
        self._note(value, 1)
        while len(self._counts) > _MOST_DISTINCT:
            self._digits = (self._digits or 8) - 1
            finer, self._counts = self._counts, {}
            for earlier, count in finer.items():
                self._note(earlier, count)

    def _note(self, value: float, count: int) -> None:
        key = float("%.*g" % (self._digits, value)) if self._digits else value
        self._counts[key] = self._counts.get(key, 0) + count

    def stats(self) -> FigureStats:
        values = sorted(self._counts)
        up_to = list(itertools.accumulate(self._counts[value] for value in values))
        ranked = (values[bisect.bisect(up_to, place)] for place in ranks(self.count))
        _, below, above, p95, p99, _ = (min(max(value, self._least), self._greatest) for value in ranked)
        return {
            "count": self.count,
            "median": (below + above) / 2,
            "mean": self._rounded(self._total / self.count),
            "min": self._least,
            "max": self._greatest,
            "p95": p95,
            "p99": p99,
            "total": self._rounded(self._total),
        }

    def _rounded(self, value: float) -> float:
        """Or the mean of 0.1, 0.1 and 0.1 would be above a budget of 0.1."""
        return value if self.count == 1 else float("{:.12g}".format(value))
