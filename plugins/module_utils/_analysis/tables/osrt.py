# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calls of the OS runtime libraries."""

from .table import TimingTable, calls

# The other classes are the profiler's own markers.
_OSRT_CALL = 27

_EVENTS = (calls("OSRT_API", "value", "eventClass = {}".format(_OSRT_CALL)),)

OSRT = TimingTable("osrt", "OS calls", "OS call", "OS call", _EVENTS, satisfies="osrt")
