# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The controller's calls that send and start jobs. A job waits for whatever this imports."""

from .._runner.starting import start
from .._spool.uploads import receive_small

__all__ = ["receive_small", "start"]
