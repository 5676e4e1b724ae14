# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Searches a program's output with a user's regular expression."""

import re
import signal
from typing import List

from .._records.finding import bad_input

_LIMIT_S = 20
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def plain_text(printed: bytes) -> str:
    """As a terminal shows it: without colours, and with each state of a progress line on a line of its own."""
    return _COLOUR.sub("", printed.decode("utf-8", "replace")).replace("\r\n", "\n").replace("\r", "\n")


def check_pattern(pattern: str) -> None:
    """The board's Python may be older than the controller's, which has accepted it."""
    try:
        re.compile(pattern)
    except re.error as error:
        raise bad_input("The board's Python cannot read the pattern {!r}: {}.".format(pattern, error)) from None


def matches(pattern: str, text: str) -> List[str]:
    """Each match's group, or all of it. Only the main thread may ask."""

    def give_up(number: int, frame: object) -> None:
        message = "The pattern {!r} took more than {} s to search the output.".format(pattern, _LIMIT_S)
        raise bad_input(message, "Start it with plain text, and do not nest + or *.")

    earlier = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_LIMIT_S)
    try:
        return [match.group(match.lastindex or 0) for match in re.finditer(pattern, text, re.M)]
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier)
