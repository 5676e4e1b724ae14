# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The numbers that a pattern passes over only because of how they are printed. Those are often the slow ones."""

import re
from typing import NamedTuple, Optional, Pattern, Tuple

from ..._records.units import read_unit
from .numbers import SIGN, THOUSANDS

# An escape, a set of characters, the opening of a group, or any other character.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?P<\w+>|\?)?|.", re.S)
_SPELT_UNIT = re.compile(r"((?:(?: |\\s)[*+?]?)*)((?:[^\W\d_]|[/%])+)(?![\w*?{])")
_ANY_NUMBER = ("98765", "98765.4", "98765.43", "98765.432", "98765.432109")


class NearMisses(NamedTuple):
    # The unit that the pattern spells out after its group.
    unit: str = ""
    # The pattern for the numbers that its group cannot take, such as 1,250.0 or -5.
    other_spelling: Optional[Pattern[str]] = None
    # And for those in another unit than it spells out.
    other_unit: Optional[Pattern[str]] = None


def near_misses(pattern: str) -> NearMisses:
    before, group, after = _split(pattern)
    spelt = _SPELT_UNIT.match(after)
    unit = spelt.group(2) if spelt and read_unit(spelt.group(2)) else ""
    try:
        # With no text before it, a group finds some part of every number. One such as (2\d\d) chooses by value.
        if not re.search(r"(?<!\\)[^\W\d]|(?<!\[)\^", before) or not any(re.fullmatch(group, n) for n in _ANY_NUMBER):
            return NearMisses(unit)
        is_list = re.search(r",(?! |\\s)", re.sub(r"\{[\d,]*\}", "", before + after))
        other_spelling = re.compile("{}({}){}".format(before, _spellings(group, bool(is_list)), after), re.M)
        if not spelt or not unit:
            return NearMisses(unit, other_spelling)
        units = r"\x20?(?!{}\b)[^\W\d_](?:[^\W_]|[./])*".format(re.escape(unit))
        other_unit = re.compile(r"{}(\d[\d.,]*){}{}".format(before, units, after[spelt.end() :]), re.M)
        return NearMisses(unit, other_spelling, other_unit)
    except re.error:
        # Its parts do not stand alone, as where it refers back to its group.
        return NearMisses(unit)


def _spellings(group: str, is_list: bool) -> str:
    """A number with a sign, a mark or an exponent."""
    marks = [r"[\x20{}](?=\d{{3}}(?!\d))".format(THOUSANDS), "[eE][-+]?"]
    marks += [","] * (not is_list) + [r"\."] * (not re.fullmatch(group, "1.5"))
    mark = "(?:{})".format("|".join(marks))
    return r"(?:{0}\.?|(?<![\d.])\d+(?:\.\d+)?{1})\d+(?:(?:\.|{1})\d+){{0,8}}(?!\d)".format(SIGN, mark)


def _split(pattern: str) -> Tuple[str, str, str]:
    """What stands before the group, in it, and after it."""
    opening, depth = None, 0
    for token in _TOKEN.finditer(pattern):
        if not opening and token.group().startswith("(") and token.group() != "(?":
            opening = token
        if opening:
            depth += token.group().startswith("(") - (token.group() == ")")
            if not depth:
                return pattern[: opening.start()], pattern[opening.end() : token.start()], pattern[token.end() :]
    return "", pattern, ""
