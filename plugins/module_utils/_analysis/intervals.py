# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stretches of time that may overlap, as the work of several streams does."""

from typing import Iterable, List, Tuple

Interval = Tuple[int, int]


def merged(intervals: Iterable[Interval]) -> List[Interval]:
    """The same time, in order and with no overlap."""
    result: List[Interval] = []
    for start, stop in sorted(intervals):
        if not result or start > result[-1][1]:
            result.append((start, stop))
        elif stop > result[-1][1]:
            result[-1] = (result[-1][0], stop)
    return result


def covered_ns(intervals: List[Interval]) -> int:
    if len(intervals) == 1:
        return intervals[0][1] - intervals[0][0]
    return sum(stop - start for start, stop in merged(intervals))
