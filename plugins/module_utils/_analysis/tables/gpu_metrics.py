# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Samples of the GPU's counters."""

from .table import MetricTable

GPU_METRICS = MetricTable("gpu_metrics", "GPU", "GPU_METRICS", "GpuMetrics")
