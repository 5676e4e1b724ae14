# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which figures of a result count: those that its gates name, the default gate's, and the headline."""

from __future__ import annotations

import contextlib
import itertools
import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...module_utils._records.finding import Refusal
from ...module_utils._typing import Json
from .._config.gates import ENERGY_PER_UNIT, FIGURES, Gate, read_gates
from .measures import GPU_TIME, LATENCY, STEADY_GPU_TIME, WALL_TIME, Measure, own_measures, ran_for_a_set_time, ranked
from .result import JobResults, Repeat
from .rows import (
    loading_ranges,
    matching,
    matching_processes,
    processes_with,
    rows_by_name,
    rows_by_process,
)

# The default gate looks only at rows that matter, since among many small ones some always move.
MAJOR_SHARE = 0.1
SHORTEST_RANGE_NS = 10_000_000
_MAJOR_ROWS = 3
_ROWS_CONSIDERED = 100
_LOADING_SHARE = 0.03


def gated_measures(gate: Gate, repeats: Sequence[Repeat], other: Sequence[Repeat] = ()) -> list[Measure]:
    """What one gate covers in these repeats, when they are compared with the `other` ones."""
    if gate.figure:
        own = [measure for measure in own_measures(repeats) if measure.name.lower() == gate.figure.lower()]
        own = [measure for measure in own if measure.name == gate.figure] or own
        return own or ([Measure(gate.figure, stat=gate.stat)] if gate.figure in FIGURES else [])
    if gate.process:
        return _in_processes(gate, repeats, other)
    if gate.table:
        names = (name for repeat in repeats for name in rows_by_name(repeat.summary, gate.table))
        return [Measure(gate.table, name, gate.stat) for name in matching(gate.pattern, names, gate.table)]
    return default_measures(repeats, other)


def _in_processes(gate: Gate, repeats: Sequence[Repeat], other: Sequence[Repeat]) -> list[Measure]:
    measures = []
    table = gate.table or "nvtx"
    listed = [item for repeat in repeats for item in rows_by_process(repeat.summary, table)]
    for process in matching_processes(gate.process, (process for process, _ in listed)):
        if gate.table:
            names = (name for owner, rows in listed if owner == process for name in rows)
            rows = [Measure(table, name, gate.stat) for name in matching(gate.pattern, names, table)]
        else:
            rows = _major(steady_ranges(repeats, other, process)) + _major(_gpu_totals(repeats, process))
        for row in rows:
            count = max(processes_with(repeat.summary, row.subject, row.name).count(process) for repeat in repeats)
            measures += ranked(row, process, count)
    return measures


def default_measures(repeats: Sequence[Repeat], other: Sequence[Repeat]) -> list[Measure]:
    """The few figures that say how fast a result is, the most telling first."""
    # Either side may be from a release that did not record it.
    set_time = ran_for_a_set_time([*repeats, *other])
    # Like all energy, that for each unit of work is judged only where a gate asks for it.
    measures = [measure for measure in own_measures(repeats) if not measure.name.startswith(ENERGY_PER_UNIT)]
    # In a set time, more work is done when the rest gets faster. Tools that report a latency run for a set time too.
    totals = [LATENCY] if set_time else [LATENCY, _gpu_total([*repeats, *other])]
    measures += [measure for measure in totals if measure.values(repeats)][:1]
    measures += _major(steady_ranges(repeats, other))
    measures += _major(_gpu_totals(repeats), MAJOR_SHARE * (GPU_TIME.median(repeats) or 0))
    # What looks like loading may be all that the program does.
    measures = measures or _major(_long_ranges(repeats, ()))
    return measures if measures or set_time else [WALL_TIME]


def _gpu_total(repeats: Sequence[Repeat]) -> Measure:
    steady = STEADY_GPU_TIME.values(repeats)
    if len(steady) < len(repeats):
        return GPU_TIME
    whole = [(repeat.summary.gpu or {}).get("busy_ns", 0) for repeat in repeats]
    return STEADY_GPU_TIME if sum(steady) < (1 - _LOADING_SHARE) * sum(whole) else GPU_TIME


def steady_ranges(repeats: Sequence[Repeat], other: Sequence[Repeat], process: str = "") -> dict[Measure, float]:
    """With their total times. Results that do not mark the loading borrow the marks of the other side."""
    marks = (loading_ranges([repeat.summary for repeat in side]) for side in (repeats, other))
    return _long_ranges(repeats, next((names for names in marks if names is not None), ()), process)


def _long_ranges(repeats: Sequence[Repeat], loading: Collection[str], process: str = "") -> dict[Measure, float]:
    totals = _median_totals(repeats, "nvtx", process, loading)
    ranges = {measure: ns for measure, ns in totals.items() if ns >= SHORTEST_RANGE_NS}
    # A range that runs once is often loading or warming up, which depends on caches.
    return {row: ns for row, ns in ranges.items() if (replace(row, stat="count").of(repeats[0]) or 0) > 1} or ranges


def _gpu_totals(repeats: Sequence[Repeat], process: str = "") -> dict[Measure, float]:
    return _median_totals(repeats, "graphs", process) | _median_totals(repeats, "kernels", process)


def _median_totals(
    repeats: Sequence[Repeat], table: str, process: str, left_out: Collection[str] = ()
) -> dict[Measure, float]:
    """The largest rows that every repeat has, with their total times."""
    if not repeats:
        return {}
    names = (name for name in rows_by_name(repeats[0].summary, table) if name not in left_out)
    if process:
        names = (name for name in names if process in processes_with(repeats[0].summary, table, name))
    considered = itertools.islice(names, _ROWS_CONSIDERED)
    totals = {name: Measure(table, name, "total_ns", process).values(repeats) for name in considered}
    return {
        Measure(table, name, "median_ns", process): statistics.median(values)
        for name, values in totals.items()
        if len(values) == len(repeats)
    }


def _major(totals: dict[Measure, float], least_ns: float | None = None) -> list[Measure]:
    least_ns = MAJOR_SHARE * max(totals.values(), default=0) if least_ns is None else least_ns
    largest = sorted(totals, key=lambda measure: -totals[measure])[:_MAJOR_ROWS]
    return [measure for measure in largest if totals[measure] >= least_ns]


def recorded_gates(result: JobResults) -> list[Gate]:
    with contextlib.suppress(Refusal):  # It is for compare to complain about a gate.
        return read_gates(result.manifest["gate"], "gate")
    return []


def covered_measures(result: JobResults, gates: Sequence[Gate]) -> list[Measure]:
    measures = dict.fromkeys(measure for gate in gates for measure in gated_measures(gate, result.good))
    return [measure for measure in measures if measure.values(result.good)]


def telling_measures(result: JobResults) -> list[Measure]:
    """The figures that a result has, with those that its job gates first."""
    return covered_measures(result, [*recorded_gates(result), Gate(), Gate(figure="wall_time")])


def every_measure(result: JobResults) -> list[Measure]:
    """Its gates' figures, and all those of the whole run."""
    whole = [LATENCY if name == "latency" else Measure(name) for name in FIGURES]
    return list(dict.fromkeys([*telling_measures(result), *own_measures(result.repeats), *whole]))


def headline(result: JobResults) -> Json | None:
    for measure in telling_measures(result):
        return {"label": measure.label, "unit": measure.unit, "value": measure.median(result.good)}
    return None


def figures_of(repeat: Repeat) -> dict[str, float]:
    """What a play can act on, by the label that the pages show."""
    values = {measure.label: measure.of(repeat) for measure in every_measure(JobResults("", "", [repeat]))}
    return {label: value for label, value in values.items() if value is not None}
