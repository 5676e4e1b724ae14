# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The sampled GPU and SoC metrics of an export."""

from __future__ import annotations

import functools
import itertools
import json
import math
import operator
import re
from array import array
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

from ....module_utils._formats.export import Export, damaged
from ..parts import Row
from ..summary import MAX_NAMES, METRIC_TABLES

_TELLING = ("SMs? Active", "Tensor Active", "(DRAM|GPU) (Read|Write)", "SM Issue", "GR Active", "GPC Clock")


class _Samples(NamedTuple):
    """Some consecutive ones of one metric. The times have commas, since few metrics need them."""

    source: int
    name: str
    slice: int
    start: int
    times: str
    values: list[float]


class Metric:
    def __init__(self, name: str) -> None:
        self.name = name
        self._low, self._high = math.inf, -math.inf
        # Each slice's start, number of samples and sum.
        self._slices: dict[int, tuple[int, int, float]] = {}

    def add(self, part: _Samples) -> None:
        distinct = set(part.values)
        self._low, self._high = min(self._low, *distinct), max(self._high, *distinct)
        start, samples, total = self._slices.get(part.slice) or (part.start, 0, 0)
        self._slices[part.slice] = (start, samples + len(part.values), total + sum(part.values))

    def points(self) -> list[tuple[int, float]]:
        return sorted((start, round(total / samples, 3)) for start, samples, total in self._slices.values())

    def row(self) -> Row:
        count = sum(samples for _, samples, _ in self._slices.values())
        mean = sum(total for _, _, total in self._slices.values()) / count
        unit = unit_of(self.name, self._high)
        return Row(name=self.name, count=count, mean=round(mean, 3), min=self._low, max=self._high, unit=unit)


class SampledMetrics:
    """Each field's running sum over the samples, so that any stretch takes two lookups."""

    def __init__(self, export: Export, label: Callable[[str], str | None]) -> None:
        """Of the GPU metrics that have a label. It is empty if there are several devices."""
        found: dict[tuple[int, str], tuple[array[float], array[float]]] = {}
        for part in _samples(export, "GPU_METRICS", label):
            times, values = found.setdefault((part.source, part.name), (array("d"), array("d")))
            times.extend(_numbers(export, part.times))
            values.extend(part.values)
        self.times: dict[str, array[float]] = {}
        self.sums: dict[str, array[float]] = {}
        for (_, name), (times, values) in found.items() if len({source for source, _ in found}) == 1 else ():
            if any(map(operator.gt, times, times[1:])):
                times, values = (
                    array("d", column) for column in zip(*sorted(zip(times, values, strict=True)), strict=True)
                )
            # Metrics are sampled together, as a rule, and then share their lookups.
            self.times[str(label(name))] = next((other for other in self.times.values() if other == times), times)
            self.sums[str(label(name))] = array("d", itertools.accumulate(values, initial=0))


def read_metrics(export: Export, table: str) -> list[Metric]:
    metrics: dict[tuple[int, str], Metric] = {}
    for part in _samples(export, table.upper()):
        if (part.source, part.name) not in metrics and len(metrics) < MAX_NAMES:
            metrics[part.source, part.name] = Metric(part.name)
        if metric := metrics.get((part.source, part.name)):
            metric.add(part)
    if len({source for source, _ in metrics}) > 1:
        for (source, name), metric in metrics.items():
            # The low byte of a type's id is the device's number.
            metric.name = f"{METRIC_TABLES[table]} {source & 0xFF}: {name}"
    return [metrics[key] for key in sorted(metrics)]


def _samples(export: Export, table: str, is_wanted: Callable[[str], object] = lambda name: True) -> Iterator[_Samples]:
    is_wanted, names = functools.cache(is_wanted), {}
    if f"TARGET_INFO_{table}" in export.tables:
        described = export.rows(f"SELECT typeId, metricId, metricName FROM TARGET_INFO_{table}")
        names = {(source, metric): str(name) for source, metric, name in described}
    for place, source, metric, times, values in export.sample_lists(table):
        if is_wanted(name := names.get((source, metric), f"Metric {metric}")):
            yield _Samples(
                source,
                name,
                place,
                int(_numbers(export, str(times).partition(",")[0])[0]),
                times,
                _numbers(export, values),
            )
    if "GENERIC_EVENTS" in export.tables:
        yield from (part for part in _generic_samples(export, table) if is_wanted(part.name))


def _numbers(export: Export, listed: str) -> list[float]:
    try:
        return cast(list[float], json.loads(f"[{listed}]"))
    except ValueError:
        raise damaged(export.name, "a sample of its metrics is no number") from None


def _generic_samples(export: Export, table: str) -> Iterator[_Samples]:
    """Before schema 3.7, each sample is a JSON object whose values are text."""
    first, slice_rows = export.slicing("GENERIC_EVENTS", 1)
    query = "SELECT rowid, typeId, coalesce(timestamp, rawTimestamp), data FROM GENERIC_EVENTS WHERE "
    for row, source, start, data in export.rows(query + export.generic_samples(table)):
        try:
            values = {name: float(text) for name, text in dict(json.loads(data)).items()}
        except (TypeError, ValueError):
            raise damaged(export.name, "a sample of its metrics is no list of numbers") from None
        for name, value in values.items():
            yield _Samples(source, name, (row - first) // slice_rows, start, str(start), [value])


def unit_of(name: str, largest: float) -> str:
    """Empty where it is unknown. Newer versions end a name with its unit, and older ones give all but clocks in %."""
    if "Frequency" in name:
        # The export has hertz, also where the name says MHz.
        return "Hz" if largest > 1e6 else ""
    stated = re.search(r"\[(.*)\]$", name)
    if stated:
        return "%" if "%" in stated.group(1) else ""
    return "%" if largest <= 100 else ""


def telling_first(rows: list[Row]) -> list[Row]:
    def rank(row: Row) -> tuple[int, bool]:
        places = (place for place, pattern in enumerate(_TELLING) if re.search(pattern, row["name"]))
        return next(places, len(_TELLING)), not row["max"]

    return sorted(rows, key=rank)
