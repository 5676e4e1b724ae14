# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A number of the program's own that a job asks for."""

from typing import Dict, cast

from .._typing import Json, TypedDict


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


def read_figure(stored: Json) -> Figure:
    return cast(Figure, {**dict.fromkeys(Figure.__annotations__, ""), "rate": False, **stored})


def energy_figures(figures: Dict[str, Figure]) -> Dict[str, str]:
    """Each energy figure's name, and the figure that counts its work. A total serves before a rate."""
    ranked = sorted(figures, key=lambda name: (figures[name]["rate"], name), reverse=True)
    found = {"energy_per_" + figures[name]["counts"]: name for name in ranked if figures[name]["counts"]}
    return {name: source for name, source in found.items() if name not in figures}


def described(figures: Dict[str, Figure], with_energy: bool) -> Dict[str, Json]:
    """As a manifest has them."""
    own = {
        name: {"better": figure["better"], "unit": figure["unit"], "counts": bool(figure["counts"])}
        for name, figure in figures.items()
    }
    energies = energy_figures(figures) if with_energy else {}
    return {**own, **{name: {"better": "lower", "unit": "mJ", "counts": False} for name in energies}}
