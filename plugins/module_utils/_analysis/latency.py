# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The latency in a summary, and DL Designer's way of printing it."""

import re
from typing import Optional, Union

from .._typing import Json

NUMBER = r"\d{1,15}(?:\.\d{1,15})?(?:e[+-]?\d{1,2})?"
_NUMBER = "(" + NUMBER + ")"
_NS_PER_MS = 1000000
_FIELDS = ("median_ns", "min_ns", "max_ns", "mean_ns", "throughput_qps", "p99_ns")
_PARTS = ("gpu_median_ns", "h2d_median_ns", "d2h_median_ns")


def latency_record(source: str, **figures: object) -> Json:
    return {"source": source, **dict.fromkeys(_FIELDS + _PARTS), **figures}


def ms_to_ns(milliseconds: Union[str, float]) -> float:
    return round(float(milliseconds) * _NS_PER_MS, 1)


def ndld_latency(text: str) -> Optional[Json]:
    lines = re.findall(r"(?m)^(\w[\w -]{1,80}): " + _NUMBER + r" ms\s*$", text)
    times = {label: ms_to_ns(value) for label, value in lines}
    if "Median end-to-end latency" not in times:
        return None
    layers = re.findall(r"(?m)^ *" + _NUMBER + r" ms (\S.*)$", text.partition("layer inference times")[2])
    metrics = re.findall(r"(?m)^(\w[^:\n]{1,80}): " + _NUMBER + r" %\s*$", text.partition("Network metric values")[2])
    return latency_record(
        "ndld",
        median_ns=times["Median end-to-end latency"],
        min_ns=times.get("Fastest end-to-end latency"),
        max_ns=times.get("Slowest end-to-end latency"),
        gpu_median_ns=times.get("Median GPU compute inference time"),
        h2d_median_ns=times.get("Median input H2D copy time"),
        d2h_median_ns=times.get("Median output D2H copy time"),
        layers=[{"name": name.strip(), "time_ns": ms_to_ns(value)} for value, name in layers],
        metrics_percent={name: float(value) for name, value in metrics},
    )
