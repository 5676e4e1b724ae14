# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Chooses the metrics for `layers: true` among those that the board's chip has."""

import re
from typing import Callable, List

from ..._board.gpu import Chip, examine_gpu
from ..._board.identity import identify
from ..._commands import Completed
from ..._elf.sysroot import Sysroot
from ..._records.finding import Refusal, finding
from .counters import METRICS


def board_chips() -> List[Chip]:
    return examine_gpu(identify(), Sysroot("/")).chips


def layer_metrics(ask: Callable[..., Completed], build: str, chips: List[Chip]) -> List[str]:
    """ncu describes a chip by its name without a GPU or root. Where the chip is unknown, it asks the driver."""
    listed = re.findall(r"\w+", ask("--list-chips").output) if chips else []
    names = [name for name in listed if chips[0].among([name])]
    answer = ask("--query-metrics", *(["--chips", names[0]] if names else []))
    known = set(re.findall(r"^(\w+__\w+)\b", answer.output, re.MULTILINE))
    metrics = [metric for metric in METRICS if metric.partition(".")[0] in known]
    if not metrics:
        gpu = chips[0].label if chips else "this board's GPU"
        message = "{} does not tell the metrics of {}, which layers: true needs.".format(build, gpu)
        remedy = "Run boardlab.nsight.doctor, which checks the chip and the driver."
        raise Refusal(finding("gpu_unsupported", message, evidence=answer.output[-500:], remedy=remedy))
    has_own_memory = any(metric.startswith("dram__") for metric in metrics)
    return [metric for metric in metrics if not (has_own_memory and metric.startswith("lts__"))]
