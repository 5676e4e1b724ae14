# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Follows a workload's processes as they come and go."""

from typing import List, Set

from .._files import read_text
from .processes import all_pids, stat_fields


class Family:
    """It reads one small file for each look while no process is started, so it does not disturb the measurement."""

    def __init__(self, workload: int) -> None:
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
