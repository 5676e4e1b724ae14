# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A number of the program's own that a job asks for."""

import re
from typing import Dict, List, Tuple, cast

from .._typing import Json, TypedDict
from .units import is_rate, is_time, ratio, read_unit

TIME_WORDS = frozenset(("latency", "time", "duration", "elapsed", "delay", "runtime", "ttft", "rtt"))
# A difference of two times or rates may be negative.
SIGNED_WORDS = frozenset(("offset", "drift", "skew", "delta", "diff", "change", "slack", "margin", "headroom"))


class Figure(TypedDict):
    # One of these three says where it is found.
    pattern: str
    file: str
    nvtx: str
    # Whose output the pattern searches: program, load, or both if empty.
    source: str
    # The number's place in the file.
    key: str
    better: str
    unit: str
    # The unit of work that it counts, such as frame. Empty if it counts none.
    counts: str
    # Whether it counts them by the second.
    rate: bool


class FigureStats(TypedDict):
    """Of all the numbers that a job's own figure was read from, in its unit."""

    count: int
    median: float
    mean: float
    min: float
    max: float
    p95: float
    p99: float
    total: float


def ranks(count: int) -> Tuple[int, ...]:
    """The places among sorted values of the least, the two in the middle, p95, p99 and the greatest."""
    # A percentile is the least value that this share of all do not exceed.
    return 0, (count - 1) // 2, count // 2, (95 * count - 1) // 100, (99 * count - 1) // 100, count - 1


def read_figure(stored: Json) -> Figure:
    return cast(Figure, {**dict.fromkeys(Figure.__annotations__, ""), "rate": False, **stored})


def searches(figures: Dict[str, Figure], source: str) -> bool:
    """Whether a pattern searches the output of the program, or of the load."""
    return any(figure["pattern"] and figure["source"] in ("", source) for figure in figures.values())


def words_of(name: str) -> List[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower())


def unit_in_name(name: str) -> str:
    """ms in response_ms, and items/ms in items_per_ms. Empty if it ends in none."""
    words = words_of(name)
    last = "/".join(words[-3::2]) if words[-2:-1] == ["per"] and len(words) > 2 else "".join(words[-1:])
    read = read_unit(last)
    # In fps_min and top_k these are no units.
    return last if read and (read.is_rate or (len(last) > 1 and last != "min") or last == "s") else ""


def to_a_second(name: str, figure: Figure) -> float:
    """The factor that turns a rate in ktok/s or items/ms into one of single things in a second."""
    unit = figure["unit"] or unit_in_name(name)
    return ratio(unit, "/s") or ratio("/" + unit.rpartition("/")[2], "/s") or 1


def may_be_negative(name: str, figure: Figure, unit: str) -> bool:
    """Not a time, a rate or a count of work."""
    words, unit = set(words_of(name)), unit or unit_in_name(name)
    is_amount = is_time(unit) or is_rate(unit) or figure["rate"] or figure["counts"] or words & TIME_WORDS
    return bool(words & SIGNED_WORDS) or not is_amount


def energy_figures(figures: Dict[str, Figure]) -> Dict[str, str]:
    """Each energy figure's name, and the figure that counts its work. A total serves before a rate."""
    ranked = sorted(figures, key=lambda name: (figures[name]["rate"], name), reverse=True)
    found = {"energy_per_" + figures[name]["counts"]: name for name in ranked if figures[name]["counts"]}
    return {name: source for name, source in found.items() if name not in figures}


class DeclaredFigure(TypedDict):
    """As a manifest has it."""

    better: str
    unit: str
    # Whether it counts the work done.
    counts: bool


def described(figures: Dict[str, Figure], with_energy: bool) -> Dict[str, DeclaredFigure]:
    own: Dict[str, DeclaredFigure] = {
        name: {"better": figure["better"], "unit": figure["unit"], "counts": bool(figure["counts"])}
        for name, figure in figures.items()
    }
    energies = energy_figures(figures) if with_energy else {}
    return {**own, **{name: {"better": "lower", "unit": "mJ", "counts": False} for name in energies}}
