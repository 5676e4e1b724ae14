# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one place where a file's bytes become text."""

import json
import re
from typing import TextIO

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")


def open_text(path: str) -> TextIO:
    """PowerShell and spreadsheets save UTF-16, or UTF-8 with a mark. The json module tells these apart."""
    with open(path, "rb") as stream:
        start = stream.read(4)
    return open(path, encoding=json.detect_encoding(start), errors="replace")


def without_colours(text: str) -> str:
    return _COLOUR_CODES.sub("", text)
