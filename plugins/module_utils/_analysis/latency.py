# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The latency figures that trtexec and DL Designer print."""

import re
from typing import Dict, Optional

from .._typing import Json

_NUMBER = r"(\d{1,15}(?:\.\d{1,15})?(?:e[+-]?\d{1,2})?)"
_NS_PER_MS = 1000000


def trtexec_latency(text: str) -> Optional[Json]:
    """The last performance summary in a log, if it has one."""
    _, marker, text = text.rpartition("=== Performance summary ===")
    figures = _trtexec_line(text, "Latency") if marker else {}
    if "median" not in figures:
        return None
    throughput = re.search(r"\] Throughput: " + _NUMBER + " qps", text)
    return {
        "source": "trtexec",
        "median_ns": figures["median"],
        "min_ns": figures.get("min"),
        "max_ns": figures.get("max"),
        "mean_ns": figures.get("mean"),
        "throughput_qps": float(throughput.group(1)) if throughput else None,
        "p99_ns": figures.get("percentile(99%)"),
        "gpu_median_ns": _trtexec_line(text, "GPU Compute Time").get("median"),
        "h2d_median_ns": _trtexec_line(text, "H2D Latency").get("median"),
        "d2h_median_ns": _trtexec_line(text, "D2H Latency").get("median"),
    }


def ndld_latency(text: str) -> Optional[Json]:
    times = {label: _ns(value) for label, value in re.findall(r"(?m)^(\w[\w -]{1,80}): " + _NUMBER + r" ms\s*$", text)}
    if "Median end-to-end latency" not in times:
        return None
    layers = re.findall(r"(?m)^ *" + _NUMBER + r" ms (\S.*)$", text.partition("layer inference times")[2])
    metrics = re.findall(r"(?m)^(\w[^:\n]{1,80}): " + _NUMBER + r" %\s*$", text.partition("Network metric values")[2])
    return {
        "source": "ndld",
        "median_ns": times["Median end-to-end latency"],
        "min_ns": times.get("Fastest end-to-end latency"),
        "max_ns": times.get("Slowest end-to-end latency"),
        "mean_ns": None,
        "throughput_qps": None,
        "p99_ns": None,
        "gpu_median_ns": times.get("Median GPU compute inference time"),
        "h2d_median_ns": times.get("Median input H2D copy time"),
        "d2h_median_ns": times.get("Median output D2H copy time"),
        "layers": [{"name": name.strip(), "time_ns": _ns(value)} for value, name in layers],
        "metrics_percent": {name: float(value) for name, value in metrics},
    }


def _trtexec_line(text: str, label: str) -> Dict[str, float]:
    line = re.search(r"\] " + label + r": (min = .{0,1000})", text)
    pairs = re.findall(r"([a-z]+(?:\([\d.]+%\))?) = " + _NUMBER + " ms", line.group(1) if line else "")
    return {name: _ns(value) for name, value in pairs}


def _ns(milliseconds: str) -> float:
    return round(float(milliseconds) * _NS_PER_MS, 1)
