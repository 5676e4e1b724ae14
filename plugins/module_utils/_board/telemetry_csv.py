# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes and summarises telemetry.csv."""

import csv
import math
from typing import Dict, Iterable, Optional, TextIO

from .._typing import Json

TELEMETRY_FILE = "telemetry.csv"


class TelemetryWriter:
    """Writes tegrastats samples. The first one decides which rails and sensors have a column."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rows: Optional["csv.DictWriter[str]"] = None

    def write(self, time_s: float, sample: Json) -> None:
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
        if self._rows is None:
            self._rows = csv.DictWriter(self._stream, list(row), extrasaction="ignore", lineterminator="\n")
            self._rows.writeheader()
        self._rows.writerow(row)
        self._stream.flush()


class _Series:
    """A column's peak, and its mean over time. A sample stands for the time since the one before."""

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
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
            # A power cut leaves NULs and half a line.
            return _summarise(csv.DictReader(line for line in stream if line.endswith("\n") and "\0" not in line))
    except FileNotFoundError:
        return None


def _summarise(rows: Iterable[Dict[str, str]]) -> Optional[Json]:
    series = {name: _Series() for name in ("power_mw", "temperature_c", "gpu_percent", "emc_percent", "ram_used_mb")}
    samples, elapsed = 0, 0.0
    for row in rows:
        now = max(_number(row.get("time_s")) or 0, elapsed)
        for name, column in series.items():
            column.add(_number(row.get(name)), now - elapsed)
        samples, elapsed = samples + 1, now
    if not samples:
        return None
    power = series["power_mw"]
    return {
        "samples": samples,
        "duration_s": elapsed,
        "mean_power_mw": power.mean(),
        "peak_power_mw": power.peak,
        "energy_j": round(power.integral / 1000, 3) if power.seconds else None,
        "peak_temperature_c": series["temperature_c"].peak,
        "mean_gpu_percent": series["gpu_percent"].mean(),
        "mean_emc_percent": series["emc_percent"].mean(),
        "peak_ram_used_mb": series["ram_used_mb"].peak,
    }


def _number(cell: Optional[str]) -> Optional[float]:
    try:
        value = float(cell or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None
