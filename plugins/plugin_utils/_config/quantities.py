# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Numbers with units, as budgets are typed: 33ms, 1.5 GiB, 15W."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from ...module_utils._records.finding import bad_input

# For each unit in which figures are stored, the sizes of the units that may be typed.
_UNITS: dict[str, dict[str, float]] = {
    "ns": {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9, "sec": 1e9, "min": 60e9, "h": 3600e9},
    "B": {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
    "mW": {"mW": 1, "W": 1e3, "kW": 1e6},
    "J": {"uJ": 1e-6, "µJ": 1e-6, "mJ": 1e-3, "J": 1, "kJ": 1e3, "mWh": 3.6, "Wh": 3600},
    "/s": {"/s": 1, "qps": 1, "fps": 1, "Hz": 1, "kHz": 1e3},
}
# As docker and systemd spell them.
_SPELLINGS = {"k": "kib", "m": "mib", "g": "gib", "ki": "kib", "mi": "mib", "gi": "gib"}
_SMALL_UNITS = {"ns": "ms", "B": "MiB", "mW": "W"}
_LEAST_WITHOUT_UNIT = 1000
_QUANTITY = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([^\s\d.,][^\s,]*)?")


class Quantity(NamedTuple):
    number: float
    unit: str = ""

    def document(self) -> float | str:
        return f"{self.number:.15g}{self.unit}" if self.unit else self.number

    def in_unit(self, unit: str) -> float | None:
        """None if the two units measure different things."""
        typed, wanted = self.unit.casefold(), unit.casefold()
        if typed in ("", wanted):
            return self.number
        for units in _UNITS.values():
            sizes = {name.casefold(): size for name, size in units.items()}
            size = sizes.get(_SPELLINGS.get(typed, typed))
            if size and wanted in sizes:
                # Without rounding, 4.1 ms would be a little less than 4,100,000 ns.
                return float(f"{self.number * size / sizes[wanted]:.12g}")
        return None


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
    units = next((list(units) for units in _UNITS.values() if unit in units), [unit])
    return f"Use one of: {', '.join(units)}." if unit else "Give the number alone."
