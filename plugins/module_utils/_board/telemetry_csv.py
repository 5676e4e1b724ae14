# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes and summarises telemetry.csv."""

import contextlib
import csv
import math
from array import array
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, TextIO, Tuple

from .._files import write_atomically
from .._records.finding import Finding, finding
from .._typing import TypedDict
from .tegrastats import Sample

TELEMETRY_FILE = "telemetry.csv"
_WINDOW = "window_s"
# Several times what any board prints. A garbled log can name a new sensor in every line.
_MOST_COLUMNS = 256


class Columns:
    """Those after time_s. They grow, since some boards print an engine or a sensor only while it is on."""

    def __init__(self) -> None:
        self._names: Dict[str, None] = {}

    def header(self) -> str:
        return ",".join(["time_s", *self._names]) + "\n"

    def cells(self, sample: Sample, **more: float) -> str:
        row = _row(sample)
        row.update(more)
        if not row.keys() <= self._names.keys():
            new = [name for name in row if name not in self._names]
            self._names.update(dict.fromkeys(new[: _MOST_COLUMNS - len(self._names)]))
        return ",".join(["" if value is None else str(value) for value in map(row.get, self._names)])

    def line(self, time_s: float, cells: str) -> str:
        """With empty cells for the columns that have come since."""
        return "{},{}{}\n".format(round(time_s, 3), cells, "," * (len(self._names) - 1 - cells.count(",")))


class TelemetryWriter:
    """Writes tegrastats samples as they come. `began` is the Unix time at which time_s is 0."""

    def __init__(self, stream: TextIO, began: Optional[float] = None) -> None:
        self._stream = stream
        self._began = began
        self._columns = Columns()
        self._rows: List[Tuple[float, str]] = []

    def write(self, time_s: float, sample: Sample) -> None:
        header = self._columns.header()
        more = {} if self._began is None else {"unix_time": round(self._began + time_s, 3)}
        cells = self._columns.cells(sample, **more)
        if header != self._columns.header():
            self._stream.seek(0)
            self._stream.writelines([self._columns.header(), *(self._columns.line(*row) for row in self._rows)])
        self._rows.append((time_s, cells))
        self._stream.write(self._columns.line(time_s, cells))
        self._stream.flush()


def _row(sample: Sample) -> Dict[str, Optional[float]]:
    row = {
        "ram_used_mb": sample["ram_used_mb"],
        "gpu_percent": sample["gpu_percent"],
        "emc_percent": sample["emc_percent"],
        "power_mw": sample["total_power_mw"],
        "temperature_c": sample["temperature_c"],
        "cpu_percent": sample["cpu_percent"],
        "gpu_mhz": sample["gpu_mhz"],
        "emc_mhz": sample["emc_mhz"],
        "swap_used_mb": sample["swap_used_mb"],
    }
    for rail, value in (sample["power_mw"] or {}).items():
        row[rail + "_mw"] = value
    for sensor, celsius in (sample["temperatures_c"] or {}).items():
        row[sensor + "_c"] = celsius
    for engine, figures in (sample["engines"] or {}).items():
        row[engine + "_percent"] = figures["percent"] if figures else None
        row[engine + "_mhz"] = figures["mhz"] if figures else None
    return row


def mark_window(path: str, start: float, end: float) -> int:
    """Note how many seconds between two Unix times each sample stands for. Returns how many samples lie there.

    A sample stands for the time that is nearer to it than to another inside. One outside would show the profiler.
    """
    rows = list(_read_rows(path))
    if not rows or "unix_time" not in rows[0]:
        return 0
    inside = [row for row in rows if start <= float(row["unix_time"]) <= end]
    times = [float(row["unix_time"]) for row in inside]
    edges = [start, *((earlier + later) / 2 for earlier, later in zip(times, times[1:])), end]
    for row in rows:
        row[_WINDOW] = "0"
    for row, since, until in zip(inside, edges, edges[1:]):
        row[_WINDOW] = str(round(until - since, 4))
    lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows), ""]
    write_atomically(path, "\n".join(lines).encode(), 0o644)
    return len(inside)


def _read_rows(path: str, only: Optional[Sequence[str]] = None) -> Iterator[Dict[str, str]]:
    with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        # A power cut leaves NULs and half a line.
        rows = filter(None, csv.reader(line for line in file if line.endswith("\n") and "\0" not in line))
        places = [(name, place) for place, name in enumerate(next(rows, [])) if only is None or name in only]
        for row in rows:
            yield {name: row[place] if place < len(row) else "" for name, place in places}


class _Series:
    """A column's peak, and its mean over time."""

    def __init__(self) -> None:
        self.peak: Optional[float] = None
        self.seconds = self.integral = 0.0

    def add(self, value: Optional[float], seconds: float) -> None:
        if value is not None:
            self.peak = value if self.peak is None else max(self.peak, value)
            self.seconds += seconds
            self.integral += value * seconds

    def mean(self) -> Optional[float]:
        return round(self.integral / self.seconds, 1) if self.seconds else self.peak


class TelemetrySummary(TypedDict):
    samples: int
    duration_s: Optional[float]
    covers: str
    mean_power_mw: Optional[float]
    peak_power_mw: Optional[float]
    energy_j: Optional[float]
    peak_temperature_c: Optional[float]
    mean_gpu_percent: Optional[float]
    mean_emc_percent: Optional[float]
    peak_ram_used_mb: Optional[float]


def summarise_telemetry(path: str) -> Optional[TelemetrySummary]:
    """Of the window, where one is marked. Otherwise each sample stands for the time since the one before."""
    series = {name: _Series() for name in ("power_mw", "temperature_c", "gpu_percent", "emc_percent", "ram_used_mb")}
    samples, elapsed, marked = 0, 0.0, False
    for row in _read_rows(path, ["time_s", _WINDOW, *series]):
        marked = _WINDOW in row
        seconds = _number(row[_WINDOW]) or 0 if marked else max((_number(row.get("time_s")) or 0) - elapsed, 0)
        if seconds or not marked:
            for name, column in series.items():
                column.add(_number(row.get(name)), seconds)
            samples, elapsed = samples + 1, elapsed + seconds
    if not samples:
        return None
    power = series["power_mw"]
    return {
        "samples": samples,
        "duration_s": round(elapsed, 3),
        "covers": "capture" if marked else "all",
        "mean_power_mw": power.mean(),
        "peak_power_mw": power.peak,
        "energy_j": round(power.integral / 1000, 3) if power.seconds else None,
        "peak_temperature_c": series["temperature_c"].peak,
        "mean_gpu_percent": series["gpu_percent"].mean(),
        "mean_emc_percent": series["emc_percent"].mean(),
        "peak_ram_used_mb": series["ram_used_mb"].peak,
    }


class Points(NamedTuple):
    """Arrays take a fifth of the memory of a list of pairs."""

    times: "array[float]"
    values: "array[float]"


def read_series(path: str, clock: str, columns: Iterable[str]) -> Dict[str, Points]:
    """`clock` is the column that gives the time."""
    series = {name: Points(array("d"), array("d")) for name in columns}
    for row in _read_rows(path, [clock, *series]):
        time = _number(row.get(clock))
        for name, points in series.items():
            value = _number(row.get(name))
            if time is not None and value is not None:
                points.times.append(time)
                points.values.append(value)
    return series


def _number(cell: Optional[str]) -> Optional[float]:
    try:
        value = float(cell or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def too_short_for_telemetry() -> Finding:
    message = "The capture ended between two samples of tegrastats, so it has no energy or mean power."
    return finding("no_telemetry", message, severity="info", remedy="Capture for a second or more.")
