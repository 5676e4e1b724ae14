# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the whole of a printed number, of which a pattern's group may hold only a part, and the unit after it."""

import functools
import re
from typing import List, Match, NamedTuple, Optional, Pattern

from ..._records.finding import Refusal, finding
from ..._records.units import PREFIXES, is_rate, is_time, ratio, read_unit

# Beside the comma, the point and the space. No list is written with these.
THOUSANDS = "'_\u2019\u00a0\u2009\u202f"
SIGN = r"(?<![\w.)\]%-])[-+\u2212]"
EXPONENT = r"\.?[eE][-+]?\d+"
_NUMBER = re.compile(
    r"""(?P<sign>{sign})?(?P<digits>
        (?<![\d.])(?<!\d,)(?:
            [1-9]\d{{0,2}}(?P<mark>[, {thousands}])\d{{3}}(?:(?P=mark)\d{{3}})*(?:(?!(?P=mark))[.,]\d+)?
            | [1-9]\d{{0,2}}(?:\.\d{{3}})+,\d+
            | [1-9]\d?(?:,\d\d)+,\d{{3}}(?:\.\d+)?
            | \d+,\d+
        )(?![.,]?\d)
        | \d+(?:\.\d+)* | (?<![.\w])\.\d+
    )(?P<exponent>{exponent})?""".format(sign=SIGN, thousands=THOUSANDS, exponent=EXPONENT),
    re.X,
)
# Most numbers have nothing beside them that could be a part of them.
_ALONE = re.compile(
    r"(?<![\w.,+\u2212{0}-])(?<!\d[ :])(?<![\d ][mh] )(?<!min )"
    r"\d+(?:\.\d+)?(?![.,: {0}]?\d|{1}|x| ?(?:h|m|min) ?\d)".format(THOUSANDS, EXPONENT)
)
_NEEDS_NO_TELLING = re.compile(r"[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})|[^, ]+")
_POINTS_BETWEEN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3}){2,}")
# 1m30.5s, as Go and the shell print a time.
_IN_PARTS = re.compile(
    r"(?<![\w.])(?=\d+ ?[hm])(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)?(?![a-z]) ?)?(?:(\d+(?:\.\d+)?) ?s(?:ec)?\b)?"
)
_OTHER_NOTATION = re.compile(r"(?<![\w.])(?:\d+(?::\d\d)+(?:\.\d+)?(?!\d)|0x[0-9a-fA-F]+)")
_FIRST_DIGIT = re.compile(r"\s*[-+\u2212]?\.*(?=\d)")
_AFTER = re.compile(r"[^\d\n]{0,40}\d?")
_WORD = r"(?:%|[^\W\d_]+(?!\w))"
_UNIT = re.compile(r"(?P<gap>[^\S\n]*)(?P<word>{0})?(?:(?: ?/ ?| ?\bper ){0})?".format(_WORD))
# "5.0 (min)" is more often a least value than a time.
_IN_BRACKETS = re.compile(r"[^\S\n]*[(\[](?!m(?:in)?[)\]])([^\s)\]]+)[)\]]")
_MULTIPLES = {**PREFIXES, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_REACH = 64
_LONGEST_LINE = 500
_ONE_OR_SEVERAL = (
    "If it is one number, let the group take all of it, as ([0-9.,]+) does. "
    "If it is several, write the others and what separates them into the pattern."
)


class Number(NamedTuple):
    value: float
    # Its place in the text.
    start: int
    end: int
    # The decimal mark that its spelling shows or implies, if any.
    decimal_mark: str = ""
    # Only of a time in several parts.
    unit: str = ""


class Suffix(NamedTuple):
    length: int = 0
    unit: str = ""
    # A thousand for the k of 1.2k.
    multiple: float = 1


def unreadable(text: str, start: int, end: int, why: str, remedy: str) -> Refusal:
    """Quotes the place, and the line around it."""
    quoted = text[start:end].strip()[:80]
    line = text[text.rfind("\n", 0, start) + 1 : end + _LONGEST_LINE].partition("\n")[0]
    # A line that is cut could show half a secret.
    line = line.strip() if len(line) < _LONGEST_LINE else ""
    return Refusal(finding("figures_unreadable", "{!r} {}.".format(quoted, why), remedy=remedy, evidence=line))


def read_number(match: Match[str], is_users: bool = True) -> Optional[Number]:
    """None for mere dots, which [0-9.]+ also takes. Only the user's own pattern can tell what a mark means."""
    text = match.string
    start, end = match.span(match.lastindex or 0)
    alone = _ALONE.match(text, start)
    if alone and alone.end() == end:
        return Number(float(alone.group()), start, end, "." if "." in alone.group() else "")
    before = _FIRST_DIGIT.match(text, start, end)
    if not before:
        if start < end and not text[start:end].strip("."):
            return None
        raise no_number(text, *((start, end) if start < end else match.span()))
    first = before.end()
    parts = _around(_IN_PARTS, text, first)
    if parts and parts.groups().count(None) < 2:
        seconds = sum(float(part or 0) * size for part, size in zip(parts.groups(), (3600, 60, 1)))
        return Number(seconds, parts.start(), parts.end(), unit="s")
    other = _around(_OTHER_NOTATION, text, first)
    if other and not (is_users and _relies_on(match, _places(text, other, ":x"))):
        remedy = "Have the program print a plain number, or write the rest of this into the pattern."
        raise unreadable(text, other.start(), other.end(), "is no decimal number", remedy)
    return _whole(match, first, is_users)


def no_number(text: str, start: int, end: int) -> Refusal:
    remedy = "Mend what the program prints. If this is no measurement, narrow the pattern, as with ([0-9.]+)."
    return unreadable(text, start, end, "is no finite number", remedy)


def _around(regex: Pattern[str], text: str, place: int) -> Optional[Match[str]]:
    start = max(text.rfind("\n", max(place - _REACH, 0), place), place - _REACH, 0)
    end = text.find("\n", place, place + _LONGEST_LINE)
    for match in regex.finditer(text, start, place + _LONGEST_LINE if end < 0 else end):
        if match.end() > place:
            return match if match.start() <= place else None
    return None


def _places(text: str, found: Match[str], marks: str) -> List[int]:
    return [place for place in range(*found.span()) if text[place] in marks]


def _whole(match: Match[str], first: int, is_users: bool) -> Number:
    text = match.string
    start, end = match.span(match.lastindex or 0)
    whole = _around(_NUMBER, text, first)
    if whole and whole.start() < start and re.search(r"(\w|\d[:/-])$", text[max(whole.start() - 2, 0) : whole.start()]):
        # The digits before the mark end a word or a date, as in "p99 250".
        whole = _NUMBER.match(text, first) if text[first - 1] in ", " + THOUSANDS else whole
    if not whole:
        raise no_number(text, start, end)
    marks = _places(text, whole, ", " + THOUSANDS)
    cut = [place for place in marks if not (is_users and start <= place < end)]
    if cut and is_users and _is_list(match, whole, cut):
        left = max([place + 1 for place in cut if place < first], default=whole.start())
        right = min([place for place in cut if place > first], default=whole.end())
        whole = _NUMBER.search(text, left, right) or whole
    elif cut and (not _NEEDS_NO_TELLING.fullmatch(whole.group("digits")) or _may_be_fields(text, whole)):
        raise unreadable(text, whole.start(), whole.end(), "can be read in more than one way", _ONE_OR_SEVERAL)
    has_sign = whole.group("sign") and (whole.start() >= start or not _relies_on(match, [whole.start()]))
    signs = whole.group("sign") if has_sign else text[start:first] if is_users else ""
    return _value(whole, is_negative=bool(re.search("[-\u2212]", signs)))


def _value(whole: Match[str], is_negative: bool) -> Number:
    digits = whole.group("digits")
    marks = re.findall("[.,]", digits)
    if whole.group("mark") == "," or marks.count(",") > 1:
        decimal = "."
    else:
        decimal = "," if _POINTS_BETWEEN_THOUSANDS.fullmatch(digits) else "".join(marks[-1:])
    if decimal and marks.count(decimal) > 1:
        raise no_number(whole.string, *whole.span())
    plain = re.sub(r"[^\d{}]".format(decimal), "", digits).replace(",", ".")
    value = float(plain + (whole.group("exponent") or "").lstrip("."))
    return Number(-value if is_negative else value, whole.start(), whole.end(), decimal)


def _commas_beside(text: str, whole: Match[str]) -> List[int]:
    """Those with no space after them, as between the fields of a list."""
    places = (max(whole.start() - 1, 0), whole.end())
    return [place for place in places if re.match(r",\S", text[place : place + 2])]


def _may_be_fields(text: str, whole: Match[str]) -> bool:
    is_line = not (text[whole.start() - 1 : whole.start()] + text[whole.end() : whole.end() + 1]).strip("\n")
    return "," in whole.group() and (is_line or bool(_commas_beside(text, whole)))


def _is_list(match: Match[str], whole: Match[str], cut: List[int]) -> bool:
    """Whether the pattern takes these marks for what separates numbers."""
    text = match.string
    if any(text[place] == "," for place in cut):
        # Where a comma and a space end the number, the comma within it is of another sort.
        return not text.startswith(", ", whole.end()) and _relies_on(match, cut + _commas_beside(text, whole))
    return _relies_on(match, [place for place in cut if match.start() <= place < match.end()])


def _relies_on(match: Match[str], places: List[int]) -> bool:
    """Whether the group would be another if other characters stood there."""
    offset, group = max(match.start() - _REACH, 0), match.lastindex or 0
    characters = list(match.string[offset : match.end() + _REACH])
    for place in places:
        if 0 <= place - offset < len(characters):
            characters[place - offset] = "#"
    again = match.re.match("".join(characters), match.start() - offset)
    return not again or tuple(place + offset for place in again.span(group)) != match.span(group)


def read_suffix(text: str, number: Number, wanted: str) -> Suffix:
    """`wanted` is the figure's unit, if it has one."""
    after = _AFTER.match(text, number.end)
    return _suffix(after.group(), wanted) if after and not number.unit else Suffix(0, number.unit)


@functools.lru_cache(maxsize=1024)
def _suffix(after: str, wanted: str) -> Suffix:
    bracketed = _IN_BRACKETS.match(after)
    if bracketed and read_unit(bracketed.group(1)):
        return Suffix(bracketed.end(), bracketed.group(1))
    found = _UNIT.match(after)
    if not found or _is_label(found, wanted):
        return Suffix()
    word, both = found.group("word") or "", found.group().strip()
    if word in _MULTIPLES:
        length = found.end("word")
        rest = _suffix(after[length:], wanted)
        # 2G, for a figure in MiB, is 2 GiB.
        if not rest.unit and wanted[:1] in PREFIXES and ratio(word + wanted[1:], wanted):
            return Suffix(length, word + wanted[1:])
        return Suffix(length + rest.length, rest.unit, rest.multiple * _MULTIPLES[word])
    if is_rate(both):
        return Suffix(found.end(), both)
    unit = "min" if word == "m" and is_time(wanted) else word
    return Suffix(found.end(), unit) if read_unit(unit) else Suffix()


def _is_label(found: Match[str], wanted: str) -> bool:
    """Of the next number, as in "avg 5 min 3" and "FPS: 30 ms: 33"."""
    word, rest = found.group("word"), found.string[found.end("word") :]
    if not word or not found.group("gap"):
        return False
    if word.lower() == "min" or (len(word) == 1 and word not in "s%"):
        return bool(re.match(r" *[:=]? *[-+.]?\d", rest))
    return bool(re.match(r"[:=] *[-+.]?\d", rest)) and not ratio(word, wanted)
