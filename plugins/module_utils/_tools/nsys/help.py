# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the help of an nsys command."""

import re
from typing import List

from ..options import Flag

_HEADING = re.compile(r"^\t(?:\(\w+\) )?(?:-(\w), )?--([\w-]+)(?:\[([\w|]+)\])?.*$", re.M)


def parse_help(text: str) -> List[Flag]:
    headings = list(_HEADING.finditer(text))
    options = []
    for heading, following in zip(headings, [*headings[1:], None]):
        description = " ".join(text[heading.end() : following.start() if following else None].split())
        short, stem, endings = heading.groups()
        for ending in (endings or "").split("|") if "switch is no longer supported" not in description else ():
            options.append(Flag(stem + ending, short, stem not in ("help", "verbose"), description))
    return options


def listed_values(option: Flag) -> List[str]:
    """Those that the help's first sentence names. It may name none."""
    return re.findall(r"'([\w-]+)'", option.description.partition(". ")[0])
