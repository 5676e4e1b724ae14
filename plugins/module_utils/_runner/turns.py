# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The order in which a batch's repeats run."""

from typing import Dict, List, Tuple

from .._records.job import Job, has_windows


def groups(jobs: List[Job]) -> List[List[Job]]:
    """The points of a matrix that take turns. A board needs time to settle in a power mode, so modes do not."""
    found: Dict[Tuple[str, str], List[Job]] = {}
    for job in jobs:
        found.setdefault((job["job_name"], job["power_mode"]), []).append(job)
    return list(found.values())


def turns(group: List[Job]) -> List[Job]:
    """A B, B A, A B and so on: a board that slows steadily then slows each point alike."""
    rounds = range(max(map(_starts, group)))
    return [job for done in rounds for job in group[:: -1 if done % 2 else 1] if done < _starts(job)]


def _starts(job: Job) -> int:
    """A program's windows are one turn: two servers would share the port, the memory and the GPU."""
    return 1 if has_windows(job) else job["repeat"]
