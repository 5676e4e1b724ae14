# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Copies and fills of memory."""

from .table import TimingTable, gpu_work

_COPY_KINDS = (
    "Unknown",
    "Host-to-Device",
    "Device-to-Host",
    "Host-to-Array",
    "Array-to-Host",
    "Array-to-Array",
    "Array-to-Device",
    "Device-to-Array",
    "Device-to-Device",
    "Host-to-Host",
    "Peer-to-Peer",
    "Unified Host-to-Device",
    "Unified Device-to-Host",
    "Unified Device-to-Device",
)


COPY_NAME = "'[CUDA memcpy ' || CASE copyKind {} ELSE 'Unknown' END || ']'".format(
    " ".join("WHEN {} THEN '{}'".format(*kind) for kind in enumerate(_COPY_KINDS))
)

_EVENTS = (gpu_work("MEMCPY", COPY_NAME), gpu_work("MEMSET", "'[CUDA memset]'"))

MEMCPY = TimingTable("memcpy", "Memory operations", "memory operation", "", _EVENTS, satisfies="cuda")
