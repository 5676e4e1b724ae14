# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every table of a summary. Summaries, gates, pages and exports all follow these two lines."""

from ..._records.summary import TableNames
from .cuda_api import CUDA_API
from .gpu_metrics import GPU_METRICS
from .graphs import GRAPHS
from .kernels import KERNELS
from .memcpy import MEMCPY
from .nvtx import NVTX
from .osrt import OSRT
from .soc_metrics import SOC_METRICS

TIMING_TABLES = {table.name: table for table in (KERNELS, GRAPHS, NVTX, MEMCPY, CUDA_API, OSRT)}
METRIC_TABLES = {table.name: table for table in (GPU_METRICS, SOC_METRICS)}

TABLES = TableNames(tuple(TIMING_TABLES), tuple(METRIC_TABLES))
