# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How one kind of failure is recognised in a tool's output."""

from typing import NamedTuple, Optional, Tuple

VERSION = r"\d[\d.]{0,30}"


class Signature(NamedTuple):
    code: str
    # Matched without regard to case, and a space in it also stands for a line break, since terminals and mail wrap
    # lines. Its named groups fill the message and the remedy.
    pattern: str
    message: str
    remedy: Optional[str] = None
    blocks: Tuple[str, ...] = ()
    severity: Optional[str] = None
    # The signature does not apply to a text that also holds this pattern.
    unless: Optional[str] = None
