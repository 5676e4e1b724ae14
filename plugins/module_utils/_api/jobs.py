# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The controller's calls that stop and schedule jobs."""

from .._runner.stopping import stop
from .._timers.status import take_notices
from .._timers.timers import reconcile

__all__ = ["reconcile", "stop", "take_notices"]
