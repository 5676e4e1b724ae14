# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calendar expressions, as the board's systemd reads them."""

import calendar
import os
import re
import time
from typing import List, NamedTuple, Optional

from .. import _clock
from .._commands import run
from .._records.finding import bad_input
from .zones import own_abbreviations

_NORMAL_FORM = re.compile(r"Normalized form: (?:([A-Z]\S*) )?(\S+?)-(\S+?)([-~])(\S+) (\S+):(\S+):(\S+)(?: (\S+))?")
# The last that it prints is in UTC.
_ELAPSE = re.compile(r"(?:Next elapse|\(in UTC\)): \w+ ([0-9-]+ [0-9:]+)")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DAY_S = 86400


class Calendar(NamedTuple):
    """The parts of systemd's normal form, such as Mon..Fri *-*-01/2 02,14:30:00 Europe/Berlin."""

    weekdays: str
    years: str
    months: str
    # A tilde counts the days from the month's end.
    day_mark: str
    days: str
    hours: str
    minutes: str
    seconds: str
    # Empty for the board's own.
    zone: str

    def first_between(self, start: int, end: int) -> Optional[int]:
        """The first wall-clock time that matches, before `end`. Wall-clock times are counted as if they were UTC.

        systemd tells this only from version 244 on, and JetPack 4 has 237.
        """
        hours, minutes, seconds = _values(self.hours, 23), _values(self.minutes, 59), _values(self.seconds, 59)
        times = (
            midnight + hour * 3600 + minute * 60 + second
            for midnight in range(start - start % _DAY_S, end, _DAY_S)
            if self._has_day(time.gmtime(midnight))
            for hour in hours
            if start - 3600 < midnight + hour * 3600 < end
            for minute in minutes
            for second in seconds
        )
        return next((each for each in times if start <= each < end), None)

    def _has_day(self, day: time.struct_time) -> bool:
        weekdays = re.sub("[A-Z][a-z]+", lambda name: str(_WEEKDAYS.index(name.group())), self.weekdays or "*")
        last = calendar.monthrange(day.tm_year, day.tm_mon)[1]
        return (
            day.tm_wday in _values(weekdays, 6)
            and day.tm_year in _values(self.years, day.tm_year)
            and day.tm_mon in _values(self.months, 12)
            and day.tm_mday in _values(self.days, last, from_end=self.day_mark == "~")
        )


def _values(part: str, highest: int, from_end: bool = False) -> List[int]:
    """The whole numbers that a list such as 01..05/2,07,10/3 names."""
    if part == "*":
        return list(range(highest + 1))
    found = set()
    for item in part.split(","):
        span, _, step = item.partition("/")
        ends = sorted(highest + 1 - float(end) if from_end else float(end) for end in span.split(".."))
        last = highest if step and len(ends) == 1 else ends[-1]
        stride = max(float(step or 1), 1)
        found |= {int(ends[0] + count * stride) for count in range(int((last - ends[0]) // stride) + 1)}
    return sorted(found)


def _analysed(expression: str) -> Optional[str]:
    # Without TZ, since what a word such as CET means to systemd depends on the board's zone.
    env = {name: value for name, value in os.environ.items() if name != "TZ"}
    answer = run(["systemd-analyze", "calendar", "--", expression], env={**env, "LC_ALL": "C", "SYSTEMD_COLORS": "0"})
    return answer.output if answer.status == 0 else None


def _accepted(expression: str) -> str:
    answer = _analysed(expression)
    if answer is None or not _NORMAL_FORM.search(answer):
        remedy = (
            "Use systemd's calendar form, such as '*-*-* 02:00' or 'Mon..Fri 23:30', and a zone such as Europe/Paris."
        )
        raise bad_input("systemd cannot read the schedule {!r}.".format(expression), remedy)
    return answer


def read_calendar(expression: str) -> Calendar:
    return Calendar(*_NORMAL_FORM.findall(_accepted(expression))[0])


def with_zone(expression: str, timezone: str) -> str:
    """The expression for the timer. Without a zone systemd uses the board's, and a fleet's boards seldom agree."""
    if not read_calendar(expression).zone:
        expression += " " + timezone
        if _analysed(expression) is None:
            remedy = "Give nsight_timezone a name that timedatectl list-timezones prints there, or install tzdata."
            raise bad_input("The board knows no time zone {}.".format(timezone), remedy)
    zone = read_calendar(expression).zone
    if zone != "UTC" and zone in own_abbreviations():
        # To a board in Berlin CET means "in winter only", and its timer would never fire again after March.
        return expression.rpartition(" ")[0]
    return expression


def next_elapse(expression: str) -> Optional[str]:
    """When systemd would fire next, or None if never."""
    times = _ELAPSE.findall(_accepted(expression))
    return _clock.timestamp(calendar.timegm(time.strptime(times[-1], "%Y-%m-%d %H:%M:%S"))) if times else None
