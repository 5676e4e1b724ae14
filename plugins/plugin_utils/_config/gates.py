# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's `gate`: what it may say, and its checked form."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._analysis.tables.registry import TIMING_TABLES
from ...module_utils._records.finding import bad_input
from ...module_utils._typing import Json
from . import coerce

FIGURES = ("gpu_time", "wall_time", "latency", "throughput", "energy", "mean_power", "peak_power")

_CALL_STATS = ("median_ns", "mean_ns", "min_ns", "max_ns")
_ROW_STATS = (*_CALL_STATS, "total_ns", "count")
_SINGULARS = {"kernel": "kernels", "graph": "graphs"}
_SUBJECTS = (*TIMING_TABLES, "figure")
_KEYS = (*_SUBJECTS, "stat", "percent")
_EXAMPLE = "Write gates as [{nvtx: infer, stat: median_ns, percent: 3}, {figure: energy}]."


class Gate(NamedTuple):
    """It names rows of a `table` by a `pattern`, or a `figure`. With neither, it covers the default figures."""

    table: str = ""
    pattern: str = ""
    figure: str = ""
    stat: str = ""
    percent: float | None = None

    def document(self) -> Json:
        """As it is typed, and stored in a manifest."""
        fields = {self.table: self.pattern, "figure": self.figure, "stat": self.stat, "percent": self.percent}
        return {key: value for key, value in fields.items() if value not in ("", None)}

    @property
    def subject(self) -> str:
        return f"{self.table}: {self.pattern}" if self.table else f"figure: {self.figure}" if self.figure else "default"


def read_gates(value: object, name: str) -> list[Gate]:
    """An empty list means the default gate."""
    if value is None:
        return []
    return [_parse_gate(item, f"{name}[{index}]") for index, item in enumerate(coerce.items(value))]


def _parse_gate(value: object, name: str) -> Gate:
    if not isinstance(value, dict):
        raise bad_input(f"{name} must be a mapping, not {value!r}.", _EXAMPLE)
    pairs = [(_key(key, name), item) for key, item in value.items()]
    given = dict(pairs)
    subjects = [key for key, _ in pairs if key in _SUBJECTS]
    if len(subjects) > 1:
        raise bad_input(f"{name} names both {subjects[0]} and {subjects[1]}.", "Give each its own gate in the list.")
    gate = _subject(subjects[0], given[subjects[0]], name) if subjects else Gate()
    stats = _stats(gate)
    if stats:
        gate = gate._replace(stat=_stat(given.get("stat", stats[0]), stats, f"{name}.stat"))
    elif "stat" in given:
        raise bad_input(f"{name} has a stat, which only a row of a table or figure: latency can have.", _EXAMPLE)
    if "percent" in given:
        gate = gate._replace(percent=coerce.percent(given["percent"], f"{name}.percent"))
    return gate


def _key(typed: object, name: str) -> str:
    key = str(typed).strip().lower()
    key = _SINGULARS.get(key, key)
    if key in FIGURES:
        raise bad_input(f"{name} has the unknown key {typed!r}.", f"Write it as {{figure: {key}}}.")
    if key not in _KEYS:
        raise bad_input(f"{name} has the unknown key {typed!r}.", coerce.suggestion(key, _KEYS))
    return key


def _subject(key: str, value: object, name: str) -> Gate:
    if key == "figure":
        return Gate(figure=coerce.OneOf(*FIGURES)(value, f"{name}.figure"))
    pattern = coerce.text(value, f"{name}.{key}")
    if not pattern.strip():
        raise bad_input(f"{name}.{key} must not be empty.", 'Give a name, or "*" for every row.')
    return Gate(key, pattern)


def _stats(gate: Gate) -> tuple[str, ...]:
    if gate.figure:
        return _CALL_STATS if gate.figure == "latency" else ()
    return _ROW_STATS if gate.table else ()


def _stat(value: object, choices: tuple[str, ...], name: str) -> str:
    in_nanoseconds = f"{coerce.word(value, name).lower()}_ns"
    return in_nanoseconds if in_nanoseconds in choices else coerce.OneOf(*choices)(value, name)
