# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The sampled GPU and SoC metrics of an export."""

import collections
import itertools
import json
from array import array
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple, cast

from .._records.summary import MAX_NAMES, MetricRow
from .export import Export
from .metric_names import unit_of
from .tables.table import MetricTable

# Samples are read in this many slices, each of which becomes a point on the timeline.
POINTS = 200
_SMALLEST_SLICE = 500
_LARGEST_SORT = 50000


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
        self._slices: Dict[int, Tuple[int, int, float]] = {}

    def add(self, part: _Part) -> None:
        self._low, self._high = min(self._low, part.low), max(self._high, part.high)
        start, samples, total = self._slices.get(part.slice, (part.start_ns, 0, 0))
        self._slices[part.slice] = (start, samples + part.samples, total + part.total)

    def points(self) -> List[Tuple[int, float]]:
        return sorted((start, round(total / samples, 3)) for start, samples, total in self._slices.values())

    def row(self) -> MetricRow:
        count = sum(samples for _, samples, _ in self._slices.values())
        mean = sum(total for _, _, total in self._slices.values()) / count
        figures = {"count": count, "mean": round(mean, 3), "min": self._low, "max": self._high}
        return cast(MetricRow, {"name": self.name, **figures, "unit": unit_of(self.name, self._high)})


def read_metrics(export: Export, table: MetricTable) -> List[Metric]:
    # Schema 3.7 holds the same samples in both forms.
    if table.source in export.tables:
        return _gather(_table_parts(export, table.source), table.device)
    return _gather(_generic_parts(export, table.generic_source), table.device)


def samples_by_label(export: Export, table: MetricTable, label: Callable[[str], Optional[str]]) -> Dict[str, Any]:
    """For each metric that has a label, an array of times and values in turn. Empty if there are several devices."""
    samples: Dict[Tuple[int, str], Any] = collections.defaultdict(lambda: array("d"))
    if table.source in export.tables:
        query = "SELECT timestamp, value FROM {} WHERE metricId = ? AND typeId = ? ORDER BY 1".format(table.source)
        for metric, source, name in export.rows("SELECT metricId, typeId, metricName FROM TARGET_INFO_" + table.source):
            if label(str(name)):
                rows = export.rows(query, metric, source)
                samples[source, str(name)] = array("d", itertools.chain.from_iterable(rows))
    else:
        for part in _generic_parts(export, table.generic_source):
            if (part.source, part.name) in samples or label(part.name):
                samples[part.source, part.name].extend((part.start_ns, part.total))
    found = {key: pairs for key, pairs in samples.items() if pairs}
    one_device = len({source for source, _ in found}) == 1
    return {str(label(name)): pairs for (_, name), pairs in found.items() if one_device}


def _gather(parts: Iterable[_Part], device: str) -> List[Metric]:
    metrics: Dict[Tuple[int, str], Metric] = {}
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
            metric.name = "{} {}: {}".format(device, source & 0xFF, name)
    return [metrics[key] for key in sorted(metrics)]


def _slicing(export: Export, table: str, smallest: int) -> Tuple[int, int, int]:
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
        "FROM {} WHERE rowid >= ? AND rowid < ? GROUP BY metricId, typeId".format(table)
    )
    row = first
    while row is not None and row <= last:
        for source, metric, start, *figures in export.rows(query, row, row + step):
            name = names.get((source, metric), "Metric {}".format(metric))
            yield _Part(source, name, (row - first) // slice_rows, start, *figures)
        row = export.value("SELECT min(rowid) FROM {} WHERE rowid >= ?".format(table), row + step)


def _generic_parts(export: Export, source_name: str) -> Iterator[_Part]:
    """Before schema 3.7, each sample is a JSON object whose values are text."""
    if not export.tables.issuperset(("GENERIC_EVENTS", "GENERIC_EVENT_TYPES", "GENERIC_EVENT_SOURCES")):
        return
    first, _, slice_rows = _slicing(export, "GENERIC_EVENTS", 1)
    query = (
        "SELECT rowid, typeId, coalesce(timestamp, rawTimestamp), data FROM GENERIC_EVENTS WHERE +typeId IN ("
        "SELECT typeId FROM GENERIC_EVENT_TYPES JOIN GENERIC_EVENT_SOURCES AS source USING (sourceId) "
        "WHERE source.data LIKE ?)"
    )
    for row, source, start, data in export.rows(query, '%"{}"%'.format(source_name)):
        for name, text in dict(json.loads(data)).items():
            value = float(text)
            yield _Part(source, name, (row - first) // slice_rows, start, 1, value, value, value)
