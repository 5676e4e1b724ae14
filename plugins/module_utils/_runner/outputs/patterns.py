# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Searches a program's output with a user's regular expression."""

import contextlib
import itertools
import re
import signal
from typing import Iterable, Iterator, List, Match, NamedTuple, Pattern

from ..._records.finding import bad_input

_LIMIT_S = 20
# How far a match may reach from one piece of a long output into the next.
_OVERLAP = 65536
_BATCH = 10000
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


@contextlib.contextmanager
def time_limit(pattern: str) -> Iterator[None]:
    """Only the main thread may set one."""

    def give_up(number: int, frame: object) -> None:
        message = "The pattern {!r} took more than {} s to search the output.".format(pattern, _LIMIT_S)
        raise bad_input(message, "Start it with plain text, and do not nest + or *.")

    handler = signal.signal(signal.SIGALRM, give_up)
    pending = signal.alarm(_LIMIT_S)
    try:
        yield
    finally:
        signal.alarm(pending)
        signal.signal(signal.SIGALRM, handler)


def matches(pattern: str, text: str) -> List[str]:
    """Each match's group, or all of it."""
    with time_limit(pattern):
        return [match.group(match.lastindex or 0) for match in re.finditer(pattern, text, re.M)]


class Batch(NamedTuple):
    regex: Pattern[str]
    matches: List[Match[str]]


def search_pieces(regexes: List[Pattern[str]], pieces: Iterable[str]) -> Iterator[Batch]:
    """The matches in a text that comes in pieces. The first expression is the user's."""
    text, resume = "", [0] * len(regexes)
    ahead = iter(pieces)
    piece = next(ahead, None)
    while piece is not None:
        text += piece
        piece = next(ahead, None)
        # What starts later is searched together with the next piece.
        limit = len(text) + 1 if piece is None else max(len(text) - _OVERLAP, 0)
        for index, regex in enumerate(regexes):
            found = regex.finditer(text, resume[index])
            resume[index] = max(resume[index], limit)
            while True:
                with time_limit(regexes[0].pattern):
                    batch = [match for match in itertools.islice(found, _BATCH) if match.start() < limit]
                yield Batch(regex, batch)
                resume[index] = max(resume[index], batch[-1].end() if batch else 0)
                if len(batch) < _BATCH:
                    break
        done = max(limit - _OVERLAP, 0)
        text, resume = text[done:], [place - done for place in resume]
