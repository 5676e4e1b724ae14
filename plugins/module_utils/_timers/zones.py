# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""When a time zone's clocks change. The C library is asked, since Python has zoneinfo only from 3.9."""

import contextlib
import os
import time
from typing import Iterator, List, NamedTuple, Tuple

_DAY_S = 86400


class ClockChange(NamedTuple):
    # The Unix time, and the seconds by which the zone is ahead of UTC before it and from then on.
    at: int
    before: int
    after: int


@contextlib.contextmanager
def _in_zone(zone: str) -> Iterator[None]:
    """The empty name is the board's own zone."""
    usual = os.environ.pop("TZ", None)
    os.environ.update({"TZ": ":" + zone} if zone else {})
    time.tzset()
    try:
        yield
    finally:
        os.environ.pop("TZ", None)
        os.environ.update({} if usual is None else {"TZ": usual})
        time.tzset()


def own_abbreviations() -> Tuple[str, str]:
    with _in_zone(""):
        return time.tzname


def clock_changes(zone: str, start: int, end: int) -> List[ClockChange]:
    with _in_zone(zone):
        days = range(start, end, _DAY_S)
        return [_change_between(day, day + _DAY_S) for day in days if _offset(day) != _offset(day + _DAY_S)]


def _offset(moment: int) -> int:
    return time.localtime(moment).tm_gmtoff


def _change_between(early: int, late: int) -> ClockChange:
    while late - early > 1:
        middle = (early + late) // 2
        early, late = (middle, late) if _offset(middle) == _offset(early) else (early, middle)
    return ClockChange(late, _offset(early), _offset(late))
