# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The controller's calls that send, start, stop and schedule jobs."""

from .._runner.starting import start
from .._runner.stopping import stop
from .._spool.uploads import receive_small
from .._timers.status import take_notices
from .._timers.timers import reconcile

__all__ = ["receive_small", "reconcile", "start", "stop", "take_notices"]
