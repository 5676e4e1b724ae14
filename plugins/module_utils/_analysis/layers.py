# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The GPU time and the kernels of each TensorRT layer."""

import operator
from array import array
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .._records.summary import MAX_NAMES, LayerRow, layer_row
from .events import name_of
from .export import Export
from .intervals import covered_ns, merged
from .operations import GRAPH
from .sampled import SampledMetrics, Tally

_MOST_LAYERS = 10 * MAX_NAMES
_INTERVAL = operator.itemgetter(0, 1)

# An operation's start, stop, kind and name.
Operation = Tuple[int, int, int, Any]


class _Layer:
    def __init__(self, sampled: Optional[SampledMetrics]) -> None:
        self.busy = array("q")
        # The count and the time of each operation, by name.
        self.kernels: Dict[Any, List[int]] = {}
        self.tally = sampled and Tally(sampled)


class Layers:
    def __init__(self, sampled: Optional[SampledMetrics]) -> None:
        self._sampled = sampled
        self._layers: Dict[str, _Layer] = {}
        # The time of the kernels that lie in a layer.
        self.explained_ns = 0

    def add(self, name: str, operations: List[Operation]) -> None:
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

    def rows(self, export: Export) -> Iterator[LayerRow]:
        for name, layer in self._layers.items():
            kernels = [(name_of(export, kernel), count, total) for kernel, (count, total) in layer.kernels.items()]
            yield layer_row(name, layer.busy, kernels, layer.tally.fields() if layer.tally else {})
