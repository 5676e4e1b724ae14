# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's `gate`: what it may say, and its checked form."""

from __future__ import annotations

from ...module_utils._findings.model import bad_input
from ...module_utils._reports.summary import TIMED_TABLES
from ...module_utils._typing import Json
from .._settings import coerce

FIGURES = ("gpu_time", "wall_time", "latency", "throughput", "energy", "mean_power", "peak_power")

_CALL_STATS = ("median_ns", "mean_ns", "min_ns", "max_ns")
_ROW_STATS = (*_CALL_STATS, "total_ns", "count")
_SINGULARS = {"kernel": "kernels", "graph": "graphs"}
_SUBJECTS = (*TIMED_TABLES, "figure")
_KEYS = (*_SUBJECTS, "stat", "percent")
_EXAMPLE = "Write gates as [{nvtx: infer, stat: median_ns, percent: 3}, {figure: energy}]."


def parse_gates(value: object, name: str) -> list[Json]:
    """Check a job's gates. The answer is JSON, which parses to itself. An empty list means the default gate."""
    if value is None:
        return []
    return [_parse_gate(item, f"{name}[{index}]") for index, item in enumerate(coerce.items(value))]


def _parse_gate(value: object, name: str) -> Json:
    if not isinstance(value, dict):
        raise bad_input(f"{name} must be a mapping, not {value!r}.", _EXAMPLE)
    pairs = [(_key(key, name), item) for key, item in value.items()]
    given = dict(pairs)
    subjects = [key for key, _ in pairs if key in _SUBJECTS]
    if len(subjects) > 1:
        raise bad_input(f"{name} names both {subjects[0]} and {subjects[1]}.", "Give each its own gate in the list.")
    gate = _subject(subjects[0], given[subjects[0]], name) if subjects else {}
    stats = _stats(gate)
    if stats:
        gate["stat"] = _stat(given.get("stat", stats[0]), stats, f"{name}.stat")
    elif "stat" in given:
        raise bad_input(f"{name} has a stat, which only a row of a table or figure: latency can have.", _EXAMPLE)
    if "percent" in given:
        gate["percent"] = coerce.percent(given["percent"], f"{name}.percent")
    return gate


def _key(typed: object, name: str) -> str:
    key = str(typed).strip().lower()
    key = _SINGULARS.get(key, key)
    if key in FIGURES:
        raise bad_input(f"{name} has the unknown key {typed!r}.", f"Write it as {{figure: {key}}}.")
    if key not in _KEYS:
        raise bad_input(f"{name} has the unknown key {typed!r}.", coerce.suggestion(key, _KEYS))
    return key


def _subject(key: str, value: object, name: str) -> Json:
    if key == "figure":
        return {key: coerce.one_of(*FIGURES)(value, f"{name}.figure")}
    pattern = coerce.text(value, f"{name}.{key}")
    if not pattern.strip():
        raise bad_input(f"{name}.{key} must not be empty.", 'Give a name, or "*" for every row.')
    return {key: pattern}


def _stats(gate: Json) -> tuple[str, ...]:
    if "figure" in gate:
        return _CALL_STATS if gate["figure"] == "latency" else ()
    return _ROW_STATS if gate else ()


def _stat(value: object, choices: tuple[str, ...], name: str) -> str:
    in_nanoseconds = f"{coerce.word(value, name).lower()}_ns"
    return in_nanoseconds if in_nanoseconds in choices else coerce.one_of(*choices)(value, name)
