# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notices workers that a workload forks without exec. nsys records nothing of them, and does not say so."""

import os
from typing import Dict, List, Set

from .._files import read_text
from .._records.finding import Finding, finding
from .processes import all_pids, stat_fields
from .programs import SHELLS

_FORKED_WITHOUT_EXEC = 0x40
# Between fork and exec, a child on a busy board can be seen once or twice.
_SIGHTINGS = 3


class ForkWatch:
    """It reads one small file for each look while no process is started, so it does not disturb the measurement."""

    def __init__(self, workload: int) -> None:
        self._last_pid = ""
        self._known: Set[int] = set()
        self._family = {workload}
        self._sightings: Dict[int, int] = {}
        self._watched: Set[int] = set()

    def look(self) -> None:
        last_pid = (read_text("/proc/loadavg") or "").rpartition(" ")[2]
        if last_pid != self._last_pid:
            self._last_pid = last_pid
            self._meet_newcomers()
        for pid in list(self._watched):
            fields = stat_fields(pid)
            if fields and not int(fields[6]) & _FORKED_WITHOUT_EXEC:
                del self._sightings[pid]
            elif fields and fields[0] != "Z":
                self._sightings[pid] += 1
                # A few more looks give a slow exec time to show.
                if self._sightings[pid] < 10 * _SIGHTINGS:
                    continue
            self._watched.remove(pid)

    def findings(self) -> List[Finding]:
        count = sum(seen >= _SIGHTINGS for seen in self._sightings.values())
        message = "The workload forked {} process(es) without exec. The report holds none of their events."
        return [finding("forks_untraced", message.format(count))] if count else []

    def _meet_newcomers(self) -> None:
        present = set(all_pids())
        for pid in sorted(present - self._known):
            fields = stat_fields(pid)
            if fields and int(fields[1]) in self._family:
                self._family.add(pid)
                if _program(pid) not in ("", *SHELLS):
                    self._sightings[pid] = 0
                    self._watched.add(pid)
        self._known = present
        self._family &= present


def _program(pid: int) -> str:
    try:
        return os.path.basename(os.readlink("/proc/{}/exe".format(pid)))
    except OSError:
        return ""
