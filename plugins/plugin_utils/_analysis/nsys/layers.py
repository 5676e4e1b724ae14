# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The GPU time and the kernels of each TensorRT layer."""

from __future__ import annotations

import operator
from array import array
from collections.abc import Iterator

from ....module_utils._formats.export import Export
from ..durations import layer_row
from ..parts import Row
from ..summary import MAX_NAMES
from .events import name_of
from .metrics import SampledMetrics
from .operations import GRAPH, covered_ns, merged
from .sampled import Tally

_MOST_LAYERS = 10 * MAX_NAMES
_INTERVAL = operator.itemgetter(0, 1)

# An operation's start, stop, kind and name.
Operation = tuple[int, int, int, int | str]


class _Layer:
    def __init__(self, sampled: SampledMetrics | None) -> None:
        self.busy = array("q")
        # The count and the time of each operation, by name.
        self.kernels: dict[int | str, list[int]] = {}
        self.tally = Tally(sampled) if sampled else None


class Layers:
    def __init__(self, sampled: SampledMetrics | None) -> None:
        self._sampled = sampled
        self._layers: dict[str, _Layer] = {}
        # The time of the kernels that lie in a layer.
        self.explained_ns = 0

    def add(self, name: str, operations: list[Operation]) -> None:
        """One layer's work in one inference."""
        layer = self._layers.get(name)
        if layer is None:
            if len(self._layers) == _MOST_LAYERS:
                return
            layer = self._layers[name] = _Layer(self._sampled)
        for start, stop, kind, kernel in operations:
            totals = layer.kernels.setdefault(kernel, [0, 0])
            totals[0] += 1
            totals[1] += stop - start
            if kind <= GRAPH:
                self.explained_ns += stop - start
        intervals = list(map(_INTERVAL, operations))
        layer.busy.append(covered_ns(intervals))
        if layer.tally:
            for start, stop in merged(intervals):
                layer.tally.add(start, stop)

    def rows(self, export: Export) -> Iterator[Row]:
        for name, layer in self._layers.items():
            kernels = [(name_of(export, kernel), count, total) for kernel, (count, total) in layer.kernels.items()]
            row = layer_row(name, layer.busy, kernels)
            if layer.tally:
                layer.tally.add_to(row)
            yield row
