# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Numbers with units, as budgets are typed: 33ms, 1.5 GiB, 15W."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from ...module_utils._records import units
from ...module_utils._records.finding import bad_input

# What a remedy offers. Other spellings of these are understood too.
_USUAL_UNITS = (
    ("ns", "us", "ms", "s", "min", "h"),
    ("B", "kB", "MB", "GB", "KiB", "MiB", "GiB"),
    ("mW", "W", "kW"),
    ("uJ", "mJ", "J", "kJ", "mWh", "Wh"),
    ("/s", "qps", "fps", "Hz", "kHz", "/min"),
    ("kB/s", "MB/s", "GB/s", "MiB/s", "GiB/s", "Mbit/s"),
)
# As docker and systemd spell them.
_SPELLINGS = {"k": "kib", "m": "mib", "g": "gib", "ki": "kib", "mi": "mib", "gi": "gib"}
_SMALL_UNITS = {"ns": "ms", "B": "MiB", "mW": "W"}
_LEAST_WITHOUT_UNIT = 1000
_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([^\s\d.,][^\s,]*(?: ?/ ?\w+| per \w+)?)?"
)


class Quantity(NamedTuple):
    number: float
    unit: str = ""

    def document(self) -> float | str:
        return f"{self.number:.15g}{self.unit}" if self.unit else self.number

    def in_unit(self, unit: str) -> float | None:
        """None if the two units measure different things."""
        if not self.unit:
            return self.number
        factor = units.ratio(self.unit, unit) or units.ratio(_SPELLINGS.get(self.unit.casefold(), self.unit), unit)
        return units.scaled(self.number, factor) if factor else None


def read_quantity(value: object, unit: str | None, name: str) -> Quantity:
    """`unit` is that of the figure, or None where only its job knows."""
    match = _QUANTITY.fullmatch(str(value).strip()[:100])
    if not match or not math.isfinite(float(match[1])):
        raise bad_input(f"{name} must be a number, with or without a unit, not {value!r}.", "Write it as 33.3ms or 30.")
    quantity = Quantity(float(match[1]), match[2] or "")
    if unit is None:
        return quantity
    if quantity.number < 0:
        raise bad_input(f"{name} must be zero or more, not {value!r}.")
    if quantity.in_unit(unit) is None:
        raise bad_input(f"{name} cannot be in {quantity.unit!r}.", unit_remedy(unit))
    if not quantity.unit and unit in _SMALL_UNITS and 0 < quantity.number < _LEAST_WITHOUT_UNIT:
        typed = f"{quantity.number:g}"
        raise bad_input(f"{name} has no unit, and would mean {typed} {unit}.", f"Write {typed}{_SMALL_UNITS[unit]}.")
    return quantity


def unit_remedy(unit: str) -> str:
    usual = next((names for names in _USUAL_UNITS if units.ratio(names[0], unit)), (unit,))
    return f"Use one of: {', '.join(usual)}." if unit else "Give the number alone."
