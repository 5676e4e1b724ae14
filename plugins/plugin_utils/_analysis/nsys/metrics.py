# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The sampled GPU and SoC metrics of an export."""

from __future__ import annotations

import collections
import itertools
import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ....module_utils._formats.export import Export, damaged
from ..parts import Row
from ..summary import MAX_NAMES, METRIC_TABLES

# Samples are read in this many slices, each of which becomes a point on the timeline.
POINTS = 200
_SMALLEST_SLICE = 500
_LARGEST_SORT = 50000
_TELLING = ("SMs? Active", "Tensor Active", "(DRAM|GPU) (Read|Write)", "SM Issue", "GR Active", "GPC Clock")


class _Part(NamedTuple):
    """Some consecutive samples of one metric."""

    source: int
    name: str
    slice: int
    start_ns: int
    samples: int
    total: float
    low: float
    high: float


class Metric:
    def __init__(self, name: str, first: _Part) -> None:
        self.name = name
        self._low, self._high = first.low, first.high
        # Each slice's start, number of samples and sum.
        self._slices: dict[int, tuple[int, int, float]] = {}

    def add(self, part: _Part) -> None:
        self._low, self._high = min(self._low, part.low), max(self._high, part.high)
        start, samples, total = self._slices.get(part.slice, (part.start_ns, 0, 0))
        self._slices[part.slice] = (start, samples + part.samples, total + part.total)

    def points(self) -> list[tuple[int, float]]:
        return sorted((start, round(total / samples, 3)) for start, samples, total in self._slices.values())

    def row(self) -> Row:
        count = sum(samples for _, samples, _ in self._slices.values())
        mean = sum(total for _, _, total in self._slices.values()) / count
        unit = unit_of(self.name, self._high)
        return Row(name=self.name, count=count, mean=round(mean, 3), min=self._low, max=self._high, unit=unit)


class SampledMetrics:
    """Each field's running sum over the samples, so that any stretch takes two lookups."""

    def __init__(self, samples: dict[str, array[float]]) -> None:
        self.times = {field: pairs[::2] for field, pairs in samples.items()}
        self.sums = {
            field: array("d", itertools.accumulate(itertools.chain([0], pairs[1::2])))
            for field, pairs in samples.items()
        }


def read_metrics(export: Export, name: str) -> list[Metric]:
    table = name.upper()
    parts = _table_parts(export, table) if table in export.tables else _generic_parts(export, table)
    return _gather(parts, METRIC_TABLES[name])


def samples_by_label(export: Export, label: Callable[[str], str | None]) -> dict[str, array[float]]:
    """For each GPU metric that has a label, its times and values in turn. Empty if there are several devices."""
    samples: dict[tuple[int, str], array[float]] = collections.defaultdict(lambda: array("d"))
    if "GPU_METRICS" in export.tables:
        query = "SELECT timestamp, value FROM GPU_METRICS WHERE metricId = ? AND typeId = ? ORDER BY 1"
        for metric, source, name in export.rows("SELECT metricId, typeId, metricName FROM TARGET_INFO_GPU_METRICS"):
            if label(str(name)):
                samples[source, str(name)] = array(
                    "d", itertools.chain.from_iterable(export.rows(query, metric, source))
                )
    else:
        for part in _generic_parts(export, "GPU_METRICS"):
            if (part.source, part.name) in samples or label(part.name):
                samples[part.source, part.name].extend((part.start_ns, part.total))
    found = {key: pairs for key, pairs in samples.items() if pairs}
    one_device = len({source for source, _ in found}) == 1
    return {str(label(name)): pairs for (_, name), pairs in found.items() if one_device}


def _gather(parts: Iterable[_Part], device: str) -> list[Metric]:
    metrics: dict[tuple[int, str], Metric] = {}
    for part in parts:
        key = (part.source, part.name)
        if key not in metrics:
            if len(metrics) == MAX_NAMES:
                continue
            metrics[key] = Metric(part.name, part)
        metrics[key].add(part)
    if len({source for source, _ in metrics}) > 1:
        for (source, name), metric in metrics.items():
            # The low byte of a type's id is the device's number.
            metric.name = f"{device} {source & 0xFF}: {name}"
    return [metrics[key] for key in sorted(metrics)]


def _slicing(export: Export, table: str, smallest: int) -> tuple[int, int, int]:
    """The first and last row, and the rows in a slice."""
    first = export.value("SELECT min(rowid) FROM " + table) or 0
    last = export.value("SELECT max(rowid) FROM " + table) or 0
    return first, last, max((last - first) // POINTS + 1, smallest)


def _table_parts(export: Export, table: str) -> Iterator[_Part]:
    described = export.rows("SELECT typeId, metricId, metricName FROM TARGET_INFO_" + table)
    names = {(source, metric): str(name) for source, metric, name in described}
    first, last, slice_rows = _slicing(export, table, _SMALLEST_SLICE)
    # Grouping a few rows at a time is linear and stays in memory; grouping them all would sort on disk.
    step = min(slice_rows, _LARGEST_SORT)
    query = (
        "SELECT typeId, metricId, min(timestamp), count(*), sum(value), min(value), max(value) "
        f"FROM {table} WHERE rowid >= ? AND rowid < ? GROUP BY metricId, typeId"
    )
    row = first
    while row is not None and row <= last:
        for source, metric, start, *figures in export.rows(query, row, row + step):
            name = names.get((source, metric), f"Metric {metric}")
            yield _Part(source, name, (row - first) // slice_rows, start, *figures)
        row = export.value(f"SELECT min(rowid) FROM {table} WHERE rowid >= ?", row + step)


def _generic_parts(export: Export, table: str) -> Iterator[_Part]:
    """Before schema 3.7, each sample is a JSON object whose values are text."""
    if "GENERIC_EVENTS" not in export.tables:
        return
    first, _, slice_rows = _slicing(export, "GENERIC_EVENTS", 1)
    query = "SELECT rowid, typeId, coalesce(timestamp, rawTimestamp), data FROM GENERIC_EVENTS WHERE "
    for row, source, start, data in export.rows(query + export.generic_samples(table)):
        try:
            values = {name: float(text) for name, text in dict(json.loads(data)).items()}
        except (TypeError, ValueError):
            raise damaged(export.name, "a sample of its metrics is no list of numbers") from None
        for name, value in values.items():
            yield _Part(source, name, (row - first) // slice_rows, start, 1, value, value, value)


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
