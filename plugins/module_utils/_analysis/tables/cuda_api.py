# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calls of the CUDA API. They are not GPU work: a program that finds no GPU makes them too."""

from .table import TimingTable, calls

# cudaMalloc_v3020 is cudaMalloc.
_API_NAME = "CASE substr(value, -6, 2) WHEN '_v' THEN substr(value, 1, length(value) - 6) ELSE value END"

_EVENTS = (calls("CUPTI_ACTIVITY_KIND_RUNTIME", _API_NAME),)

CUDA_API = TimingTable("cuda_api", "CUDA API calls", "CUDA API call", "CUDA call", _EVENTS)
