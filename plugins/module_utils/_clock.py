# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Times as the spool and the manifests store them."""

import calendar
import time

_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def timestamp(seconds: float) -> str:
    return time.strftime(_FORMAT, time.gmtime(seconds))


def now() -> str:
    return timestamp(time.time())


def seconds_of(stamp: str) -> float:
    return calendar.timegm(time.strptime(stamp, _FORMAT))
