# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How busy the GPU, its copy engines and the CPU were over the time of a capture."""

from __future__ import annotations

from ....module_utils._formats.export import Export
from ..parts import Curves

_POINTS = 160


class Curve:
    """The busy time in each slice of the capture."""

    def __init__(self, start: int, step: int) -> None:
        self._start, self._step = start, step
        self.busy = [0] * _POINTS

    def add(self, start: int, stop: int) -> None:
        index, offset = divmod(start - self._start, self._step)
        left = stop - start
        if offset + left <= self._step and 0 <= index < _POINTS:
            self.busy[index] += left
            return
        while left > 0 and 0 <= index < _POINTS:
            taken = min(left, self._step - offset)
            self.busy[index] += taken
            index, offset, left = index + 1, 0, left - taken


class Overview:
    def __init__(self, export: Export) -> None:
        events = ["SELECT min(start) AS first, max(stop) AS last FROM operations"]
        if "COMPOSITE_EVENTS" in export.tables:
            events.append("SELECT min(start), max(start) FROM COMPOSITE_EVENTS")
        first, last = export.rows(
            "SELECT min(first), max(last) FROM ({})".format(" UNION ALL ".join(events))
        ).fetchone()
        self._start = first or 0
        self._step = ((last or 0) - self._start) // _POINTS + 1
        span = export.span()
        self._unix_time = span[0] + self._start / 1e9 if span else None
        self._curves: dict[str, Curve] = {}

    def curve(self, name: str) -> Curve:
        return self._curves.setdefault(name, Curve(self._start, self._step))

    def document(self) -> Curves | None:
        curves = {
            name: [round(busy / self._step, 3) for busy in curve.busy]
            for name, curve in sorted(self._curves.items(), key=lambda item: item[0] == "cpu")
            if any(curve.busy)
        }
        return (
            Curves(start_ns=self._start, step_ns=self._step, unix_time=self._unix_time, curves=curves)
            if curves
            else None
        )
