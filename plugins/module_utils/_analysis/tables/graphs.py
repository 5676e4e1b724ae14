# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Launches of CUDA graphs, each timed as a whole."""

from .table import TimingTable, gpu_work

_EVENTS = (gpu_work("GRAPH_TRACE", "'Graph ' || graphId"),)

GRAPHS = TimingTable("graphs", "CUDA graphs", "CUDA graph", "", _EVENTS, satisfies="cuda")
