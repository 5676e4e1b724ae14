# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes and summarises telemetry.csv."""

import csv
import math
from typing import Dict, Iterable, List, Optional, TextIO, Tuple

from .._files import write_atomically
from .._records.finding import Finding, finding
from .._typing import Json

TELEMETRY_FILE = "telemetry.csv"
_WINDOW = "window_s"


class TelemetryWriter:
    """Writes tegrastats samples. `began` is the Unix time at which time_s is 0."""

    def __init__(self, stream: TextIO, began: Optional[float] = None) -> None:
        self._stream = stream
        self._began = began
        self._columns: Dict[str, None] = {}
        self._lines: List[str] = []

    def write(self, time_s: float, sample: Json) -> None:
        row = _row(time_s, sample)
        if self._began is not None:
            row["unix_time"] = round(self._began + time_s, 3)
        new = [name for name in row if name not in self._columns]
        if new:
            # Some boards print an engine or a sensor only while it is on.
            self._columns.update(dict.fromkeys(new))
            self._lines = [line + "," * len(new) for line in self._lines]
            self._stream.seek(0)
            self._stream.writelines(line + "\n" for line in [",".join(self._columns), *self._lines])
        self._lines.append(",".join("" if row.get(name) is None else str(row[name]) for name in self._columns))
        self._stream.write(self._lines[-1] + "\n")
        self._stream.flush()


def _row(time_s: float, sample: Json) -> Json:
    row = {
        "time_s": round(time_s, 3),
        "ram_used_mb": sample["ram_used_mb"],
        "gpu_percent": sample["gpu_percent"],
        "emc_percent": sample["emc_percent"],
        "power_mw": sample["total_power_mw"],
        "temperature_c": sample["temperature_c"],
    }
    row.update((name, sample[name]) for name in ("cpu_percent", "gpu_mhz", "emc_mhz", "swap_used_mb"))
    row.update((rail + "_mw", value) for rail, value in (sample["power_mw"] or {}).items())
    row.update((sensor + "_c", value) for sensor, value in (sample["temperatures_c"] or {}).items())
    for engine, figures in (sample["engines"] or {}).items():
        row.update(("{}_{}".format(engine, unit), figures and figures[unit]) for unit in ("percent", "mhz"))
    return row


def mark_window(path: str, start: float, end: float) -> int:
    """Note how many seconds between two Unix times each sample stands for. Returns how many samples lie there.

    A sample stands for the time that is nearer to it than to another inside. One outside would show the profiler.
    """
    rows = _read_rows(path)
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


def _read_rows(path: str) -> List[Dict[str, str]]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
            # A power cut leaves NULs and half a line.
            return list(
                csv.DictReader((line for line in stream if line.endswith("\n") and "\0" not in line), restval="")
            )
    except FileNotFoundError:
        return []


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


def summarise_telemetry(path: str) -> Optional[Json]:
    """Of the window, where one is marked. Otherwise each sample stands for the time since the one before."""
    rows = _read_rows(path)
    marked = bool(rows) and _WINDOW in rows[0]
    series = {name: _Series() for name in ("power_mw", "temperature_c", "gpu_percent", "emc_percent", "ram_used_mb")}
    samples, elapsed = 0, 0.0
    for row in rows:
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


def read_series(path: str, clock: str, columns: Iterable[str]) -> Dict[str, List[Tuple[float, float]]]:
    """Each column's times and values. `clock` is the column that gives the time."""
    rows = _read_rows(path)
    pairs = {name: [(_number(row.get(clock)), _number(row.get(name))) for row in rows] for name in columns}
    return {name: [(x, y) for x, y in each if x is not None and y is not None] for name, each in pairs.items()}


def _number(cell: Optional[str]) -> Optional[float]:
    try:
        value = float(cell or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def too_short_for_telemetry() -> Finding:
    message = "The capture ended between two samples of tegrastats, so it has no energy or mean power."
    return finding("no_telemetry", message, severity="info", remedy="Capture for a second or more.")
