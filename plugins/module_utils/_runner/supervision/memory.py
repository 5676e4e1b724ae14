# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The peak resident memory of a workload's processes."""

import re
import time
from typing import AbstractSet, Dict, Optional, Tuple

from ..._files import read_text

_SIZES = re.compile(r"^VmHWM:\s*([0-9]+) kB\nVmRSS:\s*([0-9]+) kB", re.M)
# The more processes there are, the less often they are read.
_PAUSE_S_PER_PROCESS = 0.005


class MemoryWatch:
    """The largest sum of the peaks of processes that lived at one time."""

    def __init__(self, under_way: AbstractSet[int] = frozenset()) -> None:
        """What the processes that are `under_way` have used before now does not count."""
        self.peak_bytes: Optional[int] = None
        self._earlier = {pid: highest for pid, (highest, _) in _sizes(under_way).items()}
        self._peaks: Dict[int, int] = {}
        self._due = 0.0

    def look(self, pids: AbstractSet[int]) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _PAUSE_S_PER_PROCESS * len(pids)
        peaks = {
            pid: highest if highest > self._earlier.get(pid, 0) else max(now, self._peaks.get(pid, 0))
            for pid, (highest, now) in _sizes(pids).items()
        }
        # Between fork and exec a child shows its parent's memory, so it is added only at the second look.
        together = sum(peak for pid, peak in peaks.items() if pid in self._peaks)
        self._peaks = peaks
        if peaks:
            self.peak_bytes = max(self.peak_bytes or 0, together, *peaks.values())


def _sizes(pids: AbstractSet[int]) -> Dict[int, Tuple[int, int]]:
    """Each one's highest and present size. A process that has ended has neither."""
    matches = {pid: _SIZES.search(read_text("/proc/{}/status".format(pid), 8192) or "") for pid in pids}
    return {pid: (1024 * int(match[1]), 1024 * int(match[2])) for pid, match in matches.items() if match}
