# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notices workers that a workload forks without exec. nsys records nothing of them, and does not say so."""

import os
from typing import Dict, List, Set

from ..._records.finding import Finding, finding
from ..processes import stat_fields
from ..programs import SHELLS

_FORKED_WITHOUT_EXEC = 0x40
# Between fork and exec, a child on a busy board can be seen once or twice.
_SIGHTINGS = 3


class ForkWatch:
    def __init__(self) -> None:
        self._sightings: Dict[int, int] = {}
        self._watched: Set[int] = set()

    def look(self, newcomers: List[int]) -> None:
        for pid in newcomers:
            if _program(pid) not in ("", *SHELLS):
                self._sightings[pid] = 0
                self._watched.add(pid)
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


def _program(pid: int) -> str:
    try:
        return os.path.basename(os.readlink("/proc/{}/exe".format(pid)))
    except OSError:
        return ""
