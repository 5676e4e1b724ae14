# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calendar expressions, as the board's systemd reads them, and what summer time does to them.

systemd leaves out a time that the clocks skip in spring, and can fire twice at one that they repeat in autumn.
"""

import calendar
import contextlib
import os
import re
import time
from typing import Iterator, List, NamedTuple, Optional, Tuple

from .. import _clock
from .._commands import run
from .._records.finding import bad_input

_NORMAL_FORM = re.compile(r"Normalized form: (?:([A-Z]\S*) )?(\S+?)-(\S+?)([-~])(\S+) (\S+):(\S+):(\S+)(?: (\S+))?")
# The last that it prints is in UTC.
_ELAPSE = re.compile(r"(?:Next elapse|\(in UTC\)): \w+ ([0-9-]+ [0-9:]+)")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# The years that a timer provides for. They move on in steps, so that it is not rewritten after every spring.
_YEARS, _STEP = 20, 5
# A board's clock may stand at 1970.
_EARLIEST_YEAR = 2025
# How long after its time a timer's runner may take to start.
_STARTING_S = 120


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


class ClockChange(NamedTuple):
    # The Unix time, and the seconds by which the zone is ahead of UTC before it and from then on.
    at: int
    before: int
    after: int


@contextlib.contextmanager
def _in_zone(zone: str) -> Iterator[None]:
    """The empty name is the board's own zone. The C library is asked, since Python has zoneinfo only from 3.9."""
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


_DAY_S = 86400


def skipped_times(schedule: Calendar, now: float) -> List[str]:
    """One more firing for each night whose time does not exist: when it would have come, had the clocks stayed."""
    year = max(time.gmtime(now).tm_year, _EARLIEST_YEAR) // _STEP * _STEP
    start, end = (calendar.timegm((each, 1, 1, 0, 0, 0)) for each in (year, year + _YEARS))
    found = []
    for change in clock_changes(schedule.zone, start, end):
        skipped = schedule.first_between(change.at + change.before, change.at + change.after)
        if skipped is not None:
            shown = skipped + change.after - change.before
            # An hourly schedule fires then anyway.
            if schedule.first_between(shown, shown + 1) is None:
                found.append(_clock.timestamp(skipped - change.before))
    return found


def is_second_firing(schedule: Calendar, now: float, last_run: float) -> bool:
    """Whether the clocks show the schedule's time once more, and the job has run since they first did."""
    if schedule.hours == "*":
        return False
    for change in clock_changes(schedule.zone, int(now) - _DAY_S, int(now)):
        shown = int(now) + change.after
        since, until = max(shown - _STARTING_S, change.at + change.after), min(shown + 1, change.at + change.before)
        repeated = schedule.first_between(since, until)
        if repeated is not None and last_run >= repeated - change.before:
            return True
    return False
