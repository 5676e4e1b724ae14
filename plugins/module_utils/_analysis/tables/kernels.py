# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CUDA kernels."""

from .table import TimingTable, gpu_work

# Kernel names run to kilobytes, so they stay ids while events are sorted.
_EVENTS = (gpu_work("KERNEL", "demangledName"),)

KERNELS = TimingTable("kernels", "Kernels", "kernel", "kernel", _EVENTS, satisfies="cuda")
