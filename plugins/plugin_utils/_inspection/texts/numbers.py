# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Numbers as a tool or a spreadsheet writes them in any locale: 1,234.5 or 1.234,5 or 1 234,5."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....module_utils._records.finding import Refusal, finding
from ....module_utils._records.units import SIZES
from .text_file import TextFile

NS_PER_UNIT = {unit: size for unit, size in SIZES["time"].items() if size <= 1e9}

# A spreadsheet keeps a cell as text with an apostrophe or ="...".
_NUMBER = re.compile(r"""(?:'|=")?\+?([.,]?\d[\d.,]{0,40})(?:e([+-]?\d{1,2}))?\s?%?"?""", re.IGNORECASE | re.ASCII)
# A no-break space in a legacy code page arrives as U+FFFD.
_BETWEEN_THOUSANDS = re.compile("(?<=\\d)[\\s'\u2019\ufffd](?=\\d{3}(?!\\d))")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"\d*|\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}")
_DIGITS_OF_A_ROUNDED_CELL = 6


def is_number(text: str) -> bool:
    return _parts(text) is not None


def _parts(text: str) -> tuple[str, str | None] | None:
    match = _NUMBER.fullmatch(_BETWEEN_THOUSANDS.sub("", text.strip()))
    return (match[1], match[2]) if match else None


def _decimal_mark(digits: str, exponent: str | None) -> str | None:
    """The one that this number shows by itself."""
    marks = re.findall("[.,]", digits)
    if not marks or (_EITHER_WAY.fullmatch(digits) and not exponent):
        return None
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    return str(marks[-1])


class Numbers:
    """1,234 alone could be either of two numbers. The other numbers of its table tell which."""

    def __init__(self, file: TextFile, cells: Iterable[str]) -> None:
        self._file = file
        self._marks = {_decimal_mark(*parts) for parts in map(_parts, cells) if parts} - {None}
        self._told_of_rounding = False

    def read(self, text: str, line: int, whole: bool = False) -> float | None:
        """None for what is no number. A whole one, such as a count, has no three decimals."""
        parts = _parts(text)
        if parts is None:
            return None
        digits, exponent = parts
        mark = _decimal_mark(digits, exponent)
        if mark is None and not digits.isdigit():
            mark = self._mark_of_the_table(text, line, whole)
        before, _, after = digits.partition(mark) if mark else (digits, "", "")
        if not _GROUPED.fullmatch(before) or not (after or "0").isdigit():
            return None
        before = re.sub("[.,]", "", before)
        if exponent and len(after) < min(int(exponent), _DIGITS_OF_A_ROUNDED_CELL):
            self._tell_of_rounding(text, line)
        value = float(f"{before or 0}.{after or 0}e{exponent or 0}")
        return value if value < 1e18 else None

    def count(self, text: str, line: int) -> int | None:
        value = self.read(text, line, whole=True)
        return int(value) if value and value.is_integer() else None

    def _mark_of_the_table(self, text: str, line: int, whole: bool) -> str | None:
        if len(self._marks) == 1:
            return next(iter(self._marks))
        if whole:
            return None
        message = (
            f"Line {line} of {self._file.path.name} has {text.strip()}, and the table does not show "
            "whether that mark is a decimal point or separates thousands."
        )
        remedy = "Save the table without thousands separators and with two decimals, or send the report."
        raise Refusal(finding("figures_unreadable", message, remedy=remedy))

    def _tell_of_rounding(self, text: str, line: int) -> None:
        if not self._told_of_rounding:
            self._told_of_rounding = True
            message = f"A spreadsheet may have rounded numbers in {self._file.path.name}: line {line} has {text}."
            remedy = "For exact figures, use the file as the tool wrote it."
            self._file.findings.append(finding("figures_ambiguous", message, remedy=remedy))
