# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Windows of a running program: nsys profile holds its collection back, and nsys start and stop do the rest."""

import re
from typing import Callable, List, Optional, Tuple

from ..._records.finding import Refusal, finding
from ..options import Given, OptionReader

# 23 days, which as milliseconds still fits 32 bits. --start-later says the same, in the newest builds alone.
HELD_BACK: Given = [("delay", "2000000"), ("kill", "none")]
_NEEDED = ((("start",), ("session", "output")), (("stop",), ("session",)), (("sessions", "list"), ()))


def start_options(build: str, reader_for: Callable[..., OptionReader], options: List[str]) -> Tuple[str, ...]:
    """Each start forgets what profile was told of sampling and metrics. Refuses a build that has no windows."""
    readers = {}
    for command, names in _NEEDED:
        try:
            readers[command] = reader_for(*command)
            readers[command].require(*names)
        except Refusal as refusal:
            message = "{} cannot capture windows of a running program: its nsys {} is missing or too old."
            remedy = "Install a newer build, or use delay and duration in place of ready and load."
            found = finding("option_unsupported", message.format(build, " ".join(command)), remedy=remedy)
            raise Refusal({**found, "evidence": str(refusal)}) from None
    known = readers[("start",)].options
    return tuple(word for word in options if word[2:].partition("=")[0] in known)


def is_recording(listing: str, session: str) -> Optional[bool]:
    """None for a session that is not listed. Builds call the state Collection or Collecting."""
    row = re.search(r"^(.*)\s{}\s*$".format(re.escape(session)), listing, re.M)
    return bool(re.search(r"\sCollect", row.group(1))) if row else None


def is_writing(listing: str, session: str) -> bool:
    return bool(re.search(r"\sGenerat.*\s{}\s*$".format(re.escape(session)), listing, re.M))
