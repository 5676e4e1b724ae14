# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ends a workload with a signal, and gives it time to finish."""

import math
import signal
import time
from typing import List, Set

from ..._commands import wait_until
from ..._files import read_text
from ..._records.finding import Finding, finding
from ..deadlines import Deadline
from ..launches.launch import Capture, Launch
from ..processes import group_members, is_alive

_KILL_LIMIT_S = 5
# What is left of any grace once the runner is told to stop. It is itself killed after 300 s.
_AFTER_STOP_S = 120


def end_workload(capture: Capture, launch: Launch, pid: int, number: int, grace: float) -> List[Finding]:
    """The signal goes to the whole process group, as Ctrl-C does. A launcher may end before its children have."""

    def left() -> Set[int]:
        return {pid} if is_alive(pid) else group_members(pid)

    if not is_alive(pid):
        return []
    with capture.scratch.held():
        launch.signal_workload(capture, number)
        began = time.monotonic()
        deadline = Deadline("ending the workload", _KILL_LIMIT_S if number == signal.SIGKILL else grace, _AFTER_STOP_S)
        wait_until(lambda: not left() or deadline.has_passed(), math.inf)
        if not left():
            return []
        grace = min(grace, round(time.monotonic() - began, 1))
        names = sorted({(read_text("/proc/{}/comm".format(each)) or "").strip() for each in left()})
        launch.signal_workload(capture, signal.SIGKILL)
        wait_until(lambda: not left(), _KILL_LIMIT_S)
    message = "The workload ({}) still ran {:g} s after {}, and was killed."
    return [finding("workload_killed", message.format(", ".join(names), grace, signal_name(number)))]


def signal_name(number: int) -> str:
    return {int(known): known.name for known in signal.Signals}.get(number, "")
