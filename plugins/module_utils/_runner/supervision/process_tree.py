# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Follows a workload's processes as they come and go."""

import time
from typing import List, Set, Tuple

from ..._files import read_text
from ..._records.manifest import Stop
from ..launches.container import inner_pid
from ..processes import all_pids, is_alive, stat_fields


class ProcessTree:
    """It reads one small file for each look while no process is started, so it does not disturb the measurement."""

    def __init__(self, workload: int) -> None:
        self._workload = workload
        self.members = {workload}
        self._last_pid = ""
        self._known: Set[int] = set()

    def newcomers(self) -> List[int]:
        """Those that have joined since the last call."""
        last_pid = (read_text("/proc/loadavg") or "").rpartition(" ")[2]
        if last_pid == self._last_pid:
            return []
        self._last_pid = last_pid
        present = set(all_pids())
        joined = []
        for pid in sorted(present - self._known):
            fields = stat_fields(pid)
            if fields and int(fields[1]) in self.members:
                self.members.add(pid)
                joined.append(pid)
        self._known = present
        self.members &= present
        return joined

    def stop_record(self, window: Tuple[float, float], timed: bool) -> Stop:
        """Once the profiler has stopped, which the runner asked for at the window's end, while the workload lived.

        A child that has ended meanwhile is left out: it may have lost its last events, and would seem to hang.
        """
        running = {self._workload, *filter(is_alive, self.members)}
        return {
            "unix_time": time.time() - (time.monotonic() - window[1]),
            "seconds": window[1] - window[0],
            "running": sorted(inner_pid(pid) or pid for pid in running),
            "timed": timed,
        }
