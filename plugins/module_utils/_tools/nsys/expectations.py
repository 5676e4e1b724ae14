# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a job can expect of an nsys report, and the finding when that is missing."""

import re
from typing import List, NamedTuple, Optional

from ..._records.finding import Finding, finding


class _Expectation(NamedTuple):
    code: str
    what: str
    # Picks the report's diagnostics that bear on it.
    topic: str


EXPECTATIONS = {
    "cuda": _Expectation("no_cuda_activity", "kernel, CUDA graph or copy", "CUDA|CUPTI|injection"),
    "nvtx": _Expectation("no_nvtx_ranges", "NVTX range", "NVTX|injection"),
    "osrt": _Expectation("no_osrt_calls", "OS runtime call", "OS runtime libraries (events|injection)"),
    "gpu_metrics": _Expectation("no_gpu_metrics", "GPU metrics", "GPU Metrics|NVPA|NVPW"),
    "soc_metrics": _Expectation("no_soc_metrics", "SoC metrics", "SoC Metrics"),
    "cpu_samples": _Expectation("no_cpu_samples", "CPU sample", "sampl|paranoid|perf"),
}
# nsys says "No CUDA events collected" of each process without any, such as a launching shell. The tables know better.
DECIDED_BY_TABLES = ("no_cuda_activity", "no_nvtx_ranges", "no_report")


def missing(name: str, diagnostics: List[str], severity: Optional[str] = None) -> Finding:
    """The finding for one kind of data that a report lacks, with the diagnostics that explain it."""
    expectation = EXPECTATIONS[name]
    quoted = [line for line in diagnostics if re.search(expectation.topic, line, re.IGNORECASE)]
    message = "The report holds no {}.".format(expectation.what)
    if quoted:
        message += " nsys noted: " + " ".join('"{}"'.format(line) for line in quoted[:3])
    return finding(expectation.code, message, severity=severity, evidence="\n".join(quoted))
