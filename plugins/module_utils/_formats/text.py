# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one place where a file's bytes become text."""

import json
import re
from typing import TextIO

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]{0,64}[A-Za-z]")


def open_text(path: str) -> TextIO:
    return open(path, encoding=encoding_of(path), errors="replace")


def encoding_of(path: str) -> str:
    """UTF-8, or what a byte-order mark says: PowerShell and spreadsheets write one."""
    with open(path, "rb") as stream:
        # Without its NULs, or a binary file would pass for UTF-16 that has no mark.
        start = stream.read(4).replace(b"\0", b" ")
    return json.detect_encoding(start)


def without_colours(text: str) -> str:
    return _COLOUR_CODES.sub("", text)


def as_shown(text: str) -> str:
    """As a terminal shows it: without colours, and with each state of a progress line on a line of its own."""
    return without_colours(text).replace("\r\n", "\n").replace("\r", "\n")
