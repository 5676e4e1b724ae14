# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Why nsys cannot sample the CPU, from its warnings and from the report of nsys status --environment."""

from .signature import Signature

_SAMPLING = ("cpu_sampling",)
_DO_WITHOUT = "--sample=none --cpuctxsw=none"

_NO_PERF_EVENTS = r"perf_event_open.{0,30}\bFail"
_EVEN_FOR_ROOT = r"Root privilege: enabled[\s\S]{0,1000}?" + _NO_PERF_EVENTS
_PARANOID = r"(?:disabled|requires).{0,80}paranoid level|Change the paranoid level to [02]|" + _NO_PERF_EVENTS
_UNEXPLAINED = (
    r"(?:Sampling trigger event available|Sampling Environment|Profiling Environment \(process-tree\)): Fail"
    r"|CPU IP/backtrace sampling not supported, disabling"
)

SAMPLING = (
    Signature(
        "perf_paranoid",
        _EVEN_FOR_ROOT,
        "Even root cannot open perf events here, so nsys cannot sample the CPU.",
        "In a container, add --cap-add=SYS_ADMIN. Otherwise the kernel may lack perf events: pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
    ),
    Signature(
        "perf_paranoid",
        _PARANOID,
        "The kernel does not let this user sample the CPU.",
        "Run as root, lower kernel.perf_event_paranoid to 2, or pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
        unless=_EVEN_FOR_ROOT,
    ),
    Signature(
        "perf_paranoid",
        _UNEXPLAINED,
        "nsys cannot sample the CPU here.",
        "Run nsys status --environment as root, or on Windows as an administrator. If that fails too, the kernel "
        "offers nothing to sample with: pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
        unless=_PARANOID,
    ),
    Signature(
        "perf_paranoid",
        r"Profiling Environment \(system-wide\): Fail",
        "nsys can sample the workload's own processes, but not the whole system.",
        "Only system-wide sampling needs more: run as root, or lower kernel.perf_event_paranoid to 0.",
        severity="info",
        unless=_PARANOID + "|" + _UNEXPLAINED,
    ),
)
