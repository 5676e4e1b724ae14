# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The shape of summary.json, and the statistics of its rows."""

import math
from typing import Iterable

from .._typing import Json

TIMED_TABLES = ("kernels", "graphs", "nvtx", "memcpy", "cuda_api", "osrt")
METRIC_TABLES = ("gpu_metrics", "soc_metrics")
MAX_NAMES = 5000


def empty_summary() -> Json:
    tables: Json = {name: [] for name in TIMED_TABLES + METRIC_TABLES}
    # `omitted` says, for a table with more than MAX_NAMES names, what the others add up to.
    return {**tables, "omitted": {}, "latency": None, "telemetry": None}


def timing_row(name: str, count: int, ascending: Iterable[float]) -> Json:
    """The statistics of `count` sorted durations, in one pass and constant memory."""
    lower_middle, upper_middle = (count - 1) // 2, count // 2
    total: float = 0
    squares: float = 0
    shortest = below = above = duration = total
    for index, duration in enumerate(ascending):
        total += duration
        squares += duration * duration
        if index <= upper_middle:
            above = duration
            if index <= lower_middle:
                below = duration
            if not index:
                shortest = duration
    variance = (count * squares - total * total) / (count * (count - 1)) if count > 1 else 0
    return {
        "name": name,
        "count": count,
        "total_ns": total,
        "median_ns": (below + above) / 2,
        "mean_ns": round(total / count, 1),
        "min_ns": shortest,
        "max_ns": duration,
        "stddev_ns": round(math.sqrt(max(variance, 0)), 1),
    }
