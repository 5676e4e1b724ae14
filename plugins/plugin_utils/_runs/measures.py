# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The figures that can be read from a result: those that gates name, the default gate's, and the headline."""

from __future__ import annotations

import contextlib
import fnmatch
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._analysis.tables.registry import TIMING_TABLES
from ...module_utils._records.finding import Refusal
from ...module_utils._typing import Json
from .._config.gates import Gate, read_gates
from .result import JobResults, Repeat
from .wording import function_name, short_name

_FIGURES = {
    "gpu_time": ("GPU time", "ns"),
    "wall_time": ("wall time", "ns"),
    "latency": ("latency", "ns"),
    "throughput": ("throughput", "/s"),
    "energy": ("energy", "J"),
    "mean_power": ("mean power", "mW"),
    "peak_power": ("peak power", "mW"),
}
_SUMMARY_FIELDS = {
    "throughput": ("latency", "throughput_qps"),
    "energy": ("telemetry", "energy_j"),
    "mean_power": ("telemetry", "mean_power_mw"),
    "peak_power": ("telemetry", "peak_power_mw"),
}

# The default gate looks only at rows that matter, since among many small ones some always move.
_MAJOR_SHARE = 0.1
_MAJOR_ROWS = 3
_ROWS_CONSIDERED = 100
_SHORTEST_RANGE_NS = 10_000_000


@dataclass(frozen=True)
class Measure:
    """A figure of the whole result, or a statistic of one row of a summary's table."""

    subject: str
    name: str = ""
    stat: str = ""

    @property
    def label(self) -> str:
        stat = self.stat.removesuffix("_ns")
        if self.subject in _FIGURES:
            return f"{stat} {_FIGURES[self.subject][0]}".strip()
        return f"{TIMING_TABLES[self.subject].label} {short_name(self.subject, self.name)} ({stat})".strip()

    @property
    def unit(self) -> str:
        if self.subject in _FIGURES:
            return _FIGURES[self.subject][1]
        return "" if self.stat == "count" else "ns"

    @property
    def higher_is_better(self) -> bool:
        return self.subject == "throughput"

    def of(self, repeat: Repeat) -> float | None:
        value = self._stored(repeat)
        return value if isinstance(value, (int, float)) and 0 <= value < math.inf else None

    def values(self, repeats: Sequence[Repeat]) -> list[float]:
        return [value for value in map(self.of, repeats) if value is not None]

    def median(self, repeats: Sequence[Repeat]) -> float | None:
        values = self.values(repeats)
        return statistics.median(values) if values else None

    def _stored(self, repeat: Repeat) -> object:
        if self.subject == "gpu_time":
            return repeat.summary.total_ns("kernels") + repeat.summary.total_ns("graphs") or None
        if self.subject == "wall_time":
            return repeat.manifest["duration_s"] and repeat.manifest["duration_s"] * 1e9
        if self.subject in TIMING_TABLES:
            row = repeat.rows.get((self.subject, self.name))
            return row and row.get(self.stat)
        section, field = _SUMMARY_FIELDS.get(self.subject, ("latency", self.stat))
        return (getattr(repeat.summary, section) or {}).get(field)


GPU_TIME = Measure("gpu_time")
WALL_TIME = Measure("wall_time")
LATENCY = Measure("latency", stat="median_ns")


def ran_for_a_set_time(repeats: Sequence[Repeat]) -> bool:
    return any(repeat.manifest["stopped"] for repeat in repeats)


def gated_measures(gate: Gate, repeats: Sequence[Repeat], set_time: bool) -> list[Measure]:
    """What one gate covers in these repeats."""
    if gate.figure:
        return [Measure(gate.figure, stat=gate.stat)]
    if gate.table:
        return [Measure(gate.table, name, gate.stat) for name in _matching_rows(gate.table, gate.pattern, repeats)]
    return default_measures(repeats, set_time)


def _matching_rows(table: str, pattern: str, repeats: Sequence[Repeat]) -> list[str]:
    names = list(dict.fromkeys(row["name"] for repeat in repeats for row in repeat.summary.timings[table]))
    if pattern in names:
        return [pattern]
    # C++ names are full of brackets, so the star is the only wildcard.
    glob = re.sub(r"([?\[])", r"[\1]", pattern)
    return [name for name in names if any(fnmatch.fnmatchcase(alias, glob) for alias in _aliases(table, name))]


def _aliases(table: str, name: str) -> list[str]:
    """A row also answers to its name without signature, namespace or NVTX domain."""
    if table == "kernels":
        return [name, function_name(name), function_name(name).rpartition("::")[2]]
    return [name, name.partition(":")[2]] if table == "nvtx" else [name]


def default_measures(repeats: Sequence[Repeat], set_time: bool) -> list[Measure]:
    """The few figures that say how fast a result is, the most telling first."""
    gpu_ns = GPU_TIME.median(repeats) or 0
    ranges = {measure: ns for measure, ns in _median_totals(repeats, "nvtx").items() if ns >= _SHORTEST_RANGE_NS}
    # A range that runs once is often loading or warming up, which depends on caches.
    ranges = {
        measure: ns for measure, ns in ranges.items() if repeats[0].rows["nvtx", measure.name]["count"] > 1
    } or ranges
    # In a set time, more work is done when the rest gets faster. Tools that report a latency run for a set time too.
    measures = [measure for measure in ([LATENCY] if set_time else [LATENCY, GPU_TIME]) if measure.values(repeats)][:1]
    measures += _major(ranges, _MAJOR_SHARE * max(ranges.values(), default=0))
    measures += _major(_median_totals(repeats, "graphs") | _median_totals(repeats, "kernels"), _MAJOR_SHARE * gpu_ns)
    return measures if measures or set_time else [WALL_TIME]


def _median_totals(repeats: Sequence[Repeat], table: str) -> dict[Measure, float]:
    """The largest rows that every repeat has, with their total times."""
    names = [row["name"] for row in repeats[0].summary.timings[table][:_ROWS_CONSIDERED]] if repeats else []
    totals = {name: Measure(table, name, "total_ns").values(repeats) for name in names}
    return {
        Measure(table, name, "median_ns"): statistics.median(values)
        for name, values in totals.items()
        if len(values) == len(repeats)
    }


def _major(totals: dict[Measure, float], least_ns: float) -> list[Measure]:
    largest = sorted(totals, key=lambda measure: -totals[measure])[:_MAJOR_ROWS]
    return [measure for measure in largest if totals[measure] >= least_ns]


def telling_measures(result: JobResults) -> list[Measure]:
    """The figures that a result has, with those that its job gates first."""
    gates: list[Gate] = []
    with contextlib.suppress(Refusal):  # It is for compare to complain about a gate.
        gates = read_gates(result.manifest["gate"], "gate")
    set_time = ran_for_a_set_time(result.good)
    measures = [measure for gate in [*gates, Gate()] for measure in gated_measures(gate, result.good, set_time)]
    return [measure for measure in dict.fromkeys([*measures, WALL_TIME]) if measure.values(result.good)]


def headline(result: JobResults) -> Json | None:
    for measure in telling_measures(result):
        return {"label": measure.label, "unit": measure.unit, "value": measure.median(result.good)}
    return None


def figures_of(repeat: Repeat) -> dict[str, float]:
    """What a play can act on, by the label that the pages show: its gates' figures, and all those of the whole run."""
    whole = [LATENCY if name == "latency" else Measure(name) for name in _FIGURES]
    values = {
        measure.label: measure.of(repeat) for measure in [*telling_measures(JobResults("", "", [repeat])), *whole]
    }
    return {label: value for label, value in values.items() if value is not None}
