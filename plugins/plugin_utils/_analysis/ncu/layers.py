# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Adds up ncu's launches for each TensorRT layer, by the NVTX ranges that were open."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from ..durations import layer_row
from ..parts import Row
from ..summary import MAX_NAMES
from ..tensorrt import layer_of
from .counters import Counters

# A range is "domain:name" and three pairs of a type and a value: payload, colour and message. Names hold colons too.
_RANGE = re.compile(
    r'"(.*?):(?:none:none|[\w ]+:[-+]?\d[^:]*):(?:none:none|\w+:(?:0x)?[0-9a-f]+):\w+:.*?"(?=\s|$)', re.IGNORECASE
)
_LONGEST_STACK = 20000


def is_ranges_column(name: str) -> bool:
    return "push/pop" in name.lower()


@functools.lru_cache(MAX_NAMES)
def _layer_in(ranges: str) -> str | None:
    return layer_of(_RANGE.findall(ranges[:_LONGEST_STACK]))


class _Layer:
    def __init__(self) -> None:
        self.busy: list[float] = []
        self.kernels: dict[str, tuple[int, float]] = {}
        self.counters = Counters()
        # The kernel with which an inference enters the layer.
        self.first_kernel = ""


class Layers:
    def __init__(self) -> None:
        self._layers: dict[str, _Layer] = {}
        self._previous: str | None = None

    def add(self, ranges: str, kernel: str, figures: dict[str, float]) -> None:
        """`ranges` is the launch's cell in the column of push/pop ranges."""
        name = _layer_in(ranges)
        if name is None:
            return
        layer = self._layers.get(name) or self._layers.setdefault(name, _Layer())
        # ncu does not say where a range ends. In a network of one layer, only its first kernel shows a new inference.
        if name != self._previous or (len(self._layers) == 1 and kernel == layer.first_kernel):
            layer.busy.append(0)
            layer.first_kernel = kernel
        self._previous = name
        duration = round(figures["duration"])
        layer.busy[-1] += duration
        count, total = layer.kernels.get(kernel, (0, 0))
        layer.kernels[kernel] = (count + 1, total + duration)
        layer.counters.add(figures)

    def rows(self) -> Iterator[Row]:
        for name, layer in self._layers.items():
            kernels = [(kernel, count, total) for kernel, (count, total) in layer.kernels.items()]
            yield layer.counters.add_to(layer_row(name, layer.busy, kernels))
