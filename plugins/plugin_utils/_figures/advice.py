# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Words the advice that a summary holds."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .._runs.wording import amount, short_name

_COPIES = {
    "pageable_copies": (
        "Pin the host's buffers",
        "The driver stages copies of pageable memory, and the host may wait for that. Allocate with cudaMallocHost.",
    ),
    "blocking_copies": (
        "Copy asynchronously",
        "The host waits while these copies run. Use cudaMemcpyAsync, with pinned memory and a stream.",
    ),
}
_SCOPES = {"global": "of the kernel's time", "local": "of one unit's time"}
# Of the steady part. Copies while loading, or a few small ones, are not worth anyone's work.
_WORTH_SAYING = 0.01


class Advice(NamedTuple):
    title: str
    text: str
    evidence: str


def advice_of(summary: Summary) -> list[Advice]:
    worded = (_rule(item) if "kernel" in item else _copies(item, summary.gpu or {}) for item in summary.advice)
    return [advice for advice in worded if advice]


def _copies(item: Json, gpu: Json) -> Advice | None:
    steady = gpu.get("steady")
    if item["name"] not in _COPIES or item["steady_ns"] < _WORTH_SAYING * (steady or gpu).get("window_ns", 0):
        return None
    evidence = f"{item['count']:,} such, with {amount(item['bytes'], 'B')} in {amount(item['total_ns'], 'ns')}"
    if steady:
        evidence += f"; {amount(item['steady_ns'], 'ns')} of that in the steady part"
    return Advice(*_COPIES[item["name"]], evidence)


def _rule(item: Json) -> Advice:
    estimate = ""
    if item["speedup_percent"] is not None:
        estimate = f"ncu estimates up to {item['speedup_percent']:.0f}% {_SCOPES.get(item['speedup_scope'], '')}"
    return Advice(f"{short_name('kernels', item['kernel'])}: {item['name']}", item["message"], estimate.strip())
