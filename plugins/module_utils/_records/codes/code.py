# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is fixed about a kind of finding."""

from typing import NamedTuple, Tuple


class Code(NamedTuple):
    cause: str
    remedy: str
    severity: str = "error"
    # What the tools print in this situation, for people who search the manual for it.
    symptoms: Tuple[str, ...] = ()
