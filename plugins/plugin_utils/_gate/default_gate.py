# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the default gate watches besides medians, which hide stalls, and one slow process among several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._runs.gated import MAJOR_SHARE, SHORTEST_RANGE_NS, steady_ranges
from .._runs.measures import LATENCY, WALL_TIME, Measure, ranked
from .._runs.result import Repeat
from .._runs.rows import ANY_PROCESS, processes_with, rows_by_process

_MOST_PROCESSES = 8
_CALLS_FOR_A_TAIL = 20
# With fewer calls, the 99th percentile is the one longest call.
_CALLS_FOR_A_PERCENTILE = 100
# One interrupted call moves these, so their limits are multiples of the median's.
_MEAN, _PERCENTILE, _CHANCY_PERCENTILE = 4, 10, 40
_LEAST_MULTIPLIED = 5
# The scheduler can add this much to any call, and starting a process under a profiler varies by about this much.
_CALL_JITTER_NS, _WALL_TIME_JITTER_NS = 1_000_000, 100_000_000


def further_measures(medians: Sequence[Measure], before: Sequence[Repeat], now: Sequence[Repeat]) -> list[Measure]:
    """Only what every repeat has: a baseline of an earlier release lacks percentiles and processes."""
    every = [*before, *now]
    watched = list(medians)
    if not any(measure.process for measure in medians):
        watched = list(dict.fromkeys([*watched, *_largest_ranges(before, now), *_largest_ranges(now, before)]))
        watched += [part for measure in watched for part in _in_each_process(measure, before, now)]
    tails = [
        replace(measure, stat=stat)
        for measure in watched
        if measure == LATENCY or (measure.subject == "nvtx" and _calls(measure, every) >= _CALLS_FOR_A_TAIL)
        for stat in ("p99_ns", "mean_ns")
        # Where one process stalls, the tail of all shows it.
        if not measure.process or measure in medians
    ]
    return [measure for measure in watched + tails if len(measure.values(every)) == len(every)]


def default_limit(measure: Measure, limit: float, before: Sequence[Repeat], now: Sequence[Repeat]) -> float:
    def allowing(jitter_ns: float) -> int:
        return round(100 * jitter_ns / (max(measure.values(before)) or 1))

    if measure == WALL_TIME:
        return max(limit, allowing(_WALL_TIME_JITTER_NS))
    if measure.stat == "mean_ns":
        return _MEAN * max(limit, _LEAST_MULTIPLIED)
    if measure.stat == "p99_ns":
        few_calls = measure.subject == "nvtx" and _calls(measure, [*before, *now]) < _CALLS_FOR_A_PERCENTILE
        factor = _CHANCY_PERCENTILE if few_calls or len(now) == 1 else _PERCENTILE
        return max(factor * max(limit, _LEAST_MULTIPLIED), allowing(_CALL_JITTER_NS))
    return limit


def _calls(measure: Measure, repeats: Sequence[Repeat]) -> float:
    return replace(measure, stat="count").median(repeats) or 0


def _largest_ranges(repeats: Sequence[Repeat], other: Sequence[Repeat]) -> Iterator[Measure]:
    """Of each process, however small beside the ranges of the others."""
    processes = [process for process, rows in rows_by_process(repeats[0].summary, "nvtx") if rows]
    for process in list(dict.fromkeys(processes))[:_MOST_PROCESSES] if len(processes) > 1 else ():
        totals = steady_ranges(repeats, other, process)
        largest = max(totals, key=totals.__getitem__, default=None)
        if largest and _calls(largest, repeats) > 1:
            yield replace(largest, process="")


def _in_each_process(measure: Measure, before: Sequence[Repeat], now: Sequence[Repeat]) -> list[Measure]:
    if measure.subject not in ("nvtx", "kernels", "graphs"):
        return []
    owners = [processes_with(repeat.summary, measure.subject, measure.name) for repeat in [*before, *now]]
    if min(map(len, owners)) < 2:
        return []
    if all(names == owners[0] for names in owners):
        parts = [part for name in dict.fromkeys(owners[0]) for part in ranked(measure, name, owners[0].count(name))]
    else:  # Such as app-old and app-new.
        parts = ranked(measure, ANY_PROCESS, min(map(len, owners)))
    totals = {part: max(replace(part, stat="total_ns").median(side) or 0 for side in (before, now)) for part in parts}
    least = min(SHORTEST_RANGE_NS, MAJOR_SHARE * max(totals.values()))
    return [part for part in sorted(parts, key=lambda part: -totals[part]) if totals[part] >= least][:_MOST_PROCESSES]
