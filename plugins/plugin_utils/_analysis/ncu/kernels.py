# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The figures of each kernel and TensorRT layer, from the launches that Nsight Compute lists."""

from __future__ import annotations

import csv
import functools
import itertools
import re
from array import array
from collections.abc import Iterator

from ....module_utils._formats.text import open_text
from ....module_utils._records.finding import Finding, finding
from ....module_utils._tools.ncu.command import METRICS
from ..durations import layer_row, summed_row, timing_row
from ..parts import Row
from ..summary import MAX_NAMES
from ..tensorrt import layer_of
from .counters import Counters

LONGEST_CELL = 16 * 1024 * 1024


class _Kernel:
    def __init__(self) -> None:
        self._durations = array("d")
        self._counters = Counters()
        # Groups of launches of which only the mean and the extremes are known.
        self._groups: list[dict[str, float]] = []

    def add(self, figures: dict[str, float], count: int) -> None:
        if count == 1:
            self._durations.append(figures["duration"])
        else:
            self._groups.append({**figures, "count": count})
        self._counters.add(figures, count)

    def row(self, name: str) -> Row:
        """With the counters as further fields."""
        durations = [round(duration) for duration in sorted(self._durations)]
        row = self._grouped_row(name, durations) if self._groups else timing_row(name, len(durations), durations)
        return self._counters.add_to(row)

    def _grouped_row(self, name: str, durations: list[int]) -> Row:
        count = len(durations) + int(sum(group["count"] for group in self._groups))
        total = sum(durations) + round(sum(group["duration"] * group["count"] for group in self._groups))
        ends = [round(group[end]) for group in self._groups for end in ("min", "max") if end in group]
        known = durations + ends if len(ends) == 2 * len(self._groups) else []
        return summed_row(name, count, total, known)


class Kernels:
    """Collects launches by their kernel's name."""

    def __init__(self) -> None:
        self._kernels: dict[str, _Kernel] = {}
        # Launches whose duration was not among the metrics.
        self.untimed = 0
        self.layers = Layers()

    def add(self, name: str, figures: dict[str, float], count: int = 1, ranges: str = "") -> None:
        """The figures are by the values of METRICS. Of several launches they are means, with a min and a max."""
        if "duration" in figures:
            self._kernels.setdefault(name, _Kernel()).add(figures, count)
            if ranges and count == 1:
                self.layers.add(ranges, name, figures)
        else:
            self.untimed += count

    def rows(self) -> list[Row]:
        return [kernel.row(name) for name, kernel in self._kernels.items()]

    def findings(self) -> list[Finding]:
        return [finding("no_durations", f"{self.untimed} launch(es) have no duration.")] if self.untimed else []


def read_kernels(path: str) -> Kernels:
    """From ncu --csv --page raw --print-units base, in the C locale."""
    kernels = Kernels()
    for record in launch_records(path):
        figures = {field: _number(record.get(metric, "")) for metric, field in METRICS.items()}
        # The column stands among the first few, before the thousands of metrics.
        ranges = next((record[name] for name in itertools.islice(record, 20) if is_ranges_column(name)), "")
        known = {key: value for key, value in figures.items() if value is not None}
        kernels.add(record["kernel name"], known, ranges=ranges)
    return kernels


def launch_records(path: str) -> Iterator[dict[str, str]]:
    """The rows of a page that ncu printed, by their columns in lower case."""
    csv.field_size_limit(LONGEST_CELL)
    with open_text(path) as stream:
        # The tool's own lines may surround the table. No cell that matters spans lines.
        table = itertools.dropwhile(lambda line: not line.startswith('"ID",'), stream)
        rows = (next(csv.reader([line.replace("\0", "")]), []) for line in table)
        header = [name.lower() for name in next(rows, [])]
        for record in (dict(zip(header, row, strict=False)) for row in rows):
            if record.get("id", "").isdigit() and "kernel name" in record:
                yield record


def _number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return None
    return value if 0 <= value < 1e15 else None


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
