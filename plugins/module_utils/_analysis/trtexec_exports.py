# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The JSON files that trtexec writes with --exportProfile and --exportTimes."""

import json
import os
import re
import statistics
from typing import Any, Callable, List, Optional, Tuple, TypeVar

from .._files import MIB
from .._records.finding import Refusal, finding
from .._records.summary import LayerRow
from .._typing import Json
from .latency import latency_record, ms_to_ns
from .text import open_text

MAX_BYTES = 64 * MIB
# A line that someone put before the list makes the file unreadable, which is worth saying.
_OPENING = r"[^\[{]{0,200}\[\s*\{"

Figures = TypeVar("Figures")


def is_profile(start: str) -> bool:
    return bool(
        re.match(_OPENING + r'(?:\s*"count"\s*:\s*\d+\s*\}\s*(?:\]|$)|[\s\S]{0,8000}?"(?:timeMs|averageMs)")', start)
    )


def is_times(start: str) -> bool:
    return bool(re.match(_OPENING + r'[^{}]{0,2000}"(?:computeMs|startComputeMs)"', start))


def read_profile(path: str) -> List[LayerRow]:
    return _read(path, _layers)


def read_times(path: str) -> Tuple[Json, float]:
    """The latency, and how many milliseconds into the run the first inference started."""
    return _read(path, _latency)


def _read(path: str, shape: Callable[[List[Json]], Figures]) -> Figures:
    name = os.path.basename(path)
    if os.path.getsize(path) > MAX_BYTES:
        message = "{} is larger than {} MiB.".format(name, MAX_BYTES // MIB)
        raise Refusal(finding("figures_unreadable", message, remedy="Use trtexec's log, or a shorter --duration."))
    try:
        with open_text(path) as stream:
            # trtexec does not escape the control characters in a layer's name.
            return shape(json.load(stream, strict=False))
    except KeyError as error:
        problem = "an entry has no {}".format(error)
    except (AttributeError, IndexError, RecursionError, OverflowError, TypeError, ValueError) as error:
        problem = str(error)
    raise Refusal(finding("figures_unreadable", "{} is not as trtexec writes it: {}.".format(name, problem)))


def _layers(entries: List[Json]) -> List[LayerRow]:
    counts = [int(entry["count"]) for entry in entries if "name" not in entry]
    if len(counts) != 1:
        raise ValueError("it must have one count of inferences")
    return [
        {
            "name": entry["name"].strip(),
            "count": counts[0],
            "gpu_busy_ns": _time(entry["timeMs"]),
            "mean_ns": _time(entry["averageMs"]),
            "median_ns": None if entry.get("medianMs") is None else _time(entry["medianMs"]),
        }
        for entry in entries
        if "name" in entry
    ]


def _latency(entries: List[Json]) -> Tuple[Json, float]:
    def column(*keys: str) -> List[float]:
        """The second key is TensorRT 7's."""
        key = next((key for key in keys if key in entries[0]), None)
        return sorted(_time(entry[key]) for entry in entries) if key else []

    def median(*keys: str) -> Optional[float]:
        values = column(*keys)
        return statistics.median(values) if values else None

    latencies = sorted(_time(entry["latencyMs"]) for entry in entries)
    starts, ends = column("startH2dMs", "startInMs"), column("endD2hMs", "endOutMs")
    wall_ns = ends[-1] - starts[0] if starts and ends else 0
    latency = latency_record(
        "trtexec",
        median_ns=statistics.median(latencies),
        min_ns=latencies[0],
        max_ns=latencies[-1],
        mean_ns=round(sum(latencies) / len(latencies), 1),
        throughput_qps=round(len(entries) * 1e9 / wall_ns, 3) if wall_ns > 0 else None,
        p99_ns=latencies[-1 - len(latencies) // 100],
        gpu_median_ns=median("computeMs"),
        h2d_median_ns=median("h2dMs", "inMs"),
        d2h_median_ns=median("d2hMs", "outMs"),
    )
    return latency, float(entries[0].get("startComputeMs", "inf"))


def _time(milliseconds: Any) -> float:
    if isinstance(milliseconds, bool) or not 0 <= float(milliseconds) < 1e15:
        raise ValueError("{!r} is no time".format(milliseconds))
    return ms_to_ns(milliseconds)
