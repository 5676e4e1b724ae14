# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the names of sampled metrics say: their units, and which tell the most."""

import re
from typing import List, Tuple

from .._records.summary import MetricRow

_TELLING = ("SMs? Active", "Tensor Active", "(DRAM|GPU) (Read|Write)", "SM Issue", "GR Active", "GPC Clock")


def unit_of(name: str, largest: float) -> str:
    """Empty where it is unknown. Newer versions end a name with its unit, and older ones give all but clocks in %."""
    if "Frequency" in name:
        # The export has hertz, also where the name says MHz.
        return "Hz" if largest > 1e6 else ""
    stated = re.search(r"\[(.*)\]$", name)
    if stated:
        return "%" if "%" in stated.group(1) else ""
    return "%" if largest <= 100 else ""


def telling_first(rows: List[MetricRow]) -> List[MetricRow]:
    def rank(row: MetricRow) -> Tuple[int, bool]:
        places = (place for place, pattern in enumerate(_TELLING) if re.search(pattern, row["name"]))
        return next(places, len(_TELLING)), not row["max"]

    return sorted(rows, key=rank)
