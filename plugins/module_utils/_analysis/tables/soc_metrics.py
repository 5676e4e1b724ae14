# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Samples of a Tegra SoC's counters."""

from .table import MetricTable

SOC_METRICS = MetricTable("soc_metrics", "SoC", "SOC_METRICS", "SocMetrics")
