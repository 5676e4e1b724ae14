# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""systemd leaves out a time that the clocks skip in spring, and can fire twice at one that they repeat in autumn."""

import calendar
import time
from typing import List

from .. import _clock
from .calendars import Calendar
from .zones import clock_changes

# The years that a timer provides for. They move on in steps, so that it is not rewritten after every spring.
_YEARS, _STEP = 20, 5
# A board's clock may stand at 1970.
_EARLIEST_YEAR = 2025
_DAY_S = 86400
# How long after its time a timer's runner may take to start.
_STARTING_S = 120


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
