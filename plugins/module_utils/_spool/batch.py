# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One order and what came of it. The results are the truth: the rest is bookkeeping, and can be made again."""

import contextlib
import os
from typing import Dict, List, Optional

from .._deletion import remove_tree
from .._files import MANIFEST, MIB, names_like, read_over, read_rebuildable, remove_file, sync, try_lock, write_json
from .._records.finding import Finding, finding
from .._records.job import Order, read_order
from .._records.manifest import Manifest, read_manifest
from .._typing import TypedDict

BATCH_NAME = r"[0-9]{1,6}[0-9]{4}T[0-9]{6}-[0-9a-f]{8}"
_RESERVE_BYTES = 2 * MIB


class Current(TypedDict):
    """The job being run and its profiler session: what recovery needs. Earlier releases wrote only those two."""

    job: str
    session: str
    scratch: str
    workdir: str
    after_due: bool


class Progress(TypedDict):
    events: List[str]
    # Each is JOB/REPEAT, a complete folder under results/.
    results: List[str]
    closed_jobs: List[str]
    current: Optional[Current]
    findings: List[Finding]
    # What each job's next result is to say, however that repeat ends.
    remarks: Dict[str, List[Finding]]
    done: bool


def _empty_progress(done: bool) -> Progress:
    return {
        "events": [],
        "results": [],
        "closed_jobs": [],
        "current": None,
        "findings": [],
        "remarks": {},
        "done": done,
    }


class Batch:
    """Whoever holds its lock is its runner."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.id = os.path.basename(folder)
        self.results = os.path.join(folder, "results")
        self.private = os.path.join(folder, "private")
        self.log = os.path.join(folder, "runner.log")
        self._progress = os.path.join(folder, "progress.json")
        self._reserve = os.path.join(folder, "reserve")
        self._lock: Optional[int] = None

    def save(self, progress: Progress) -> None:
        write_json(self._progress, progress)

    def claim(self, wait: bool = False) -> bool:
        descriptor = os.open(self.folder, os.O_RDONLY)
        if not try_lock(descriptor, wait):
            os.close(descriptor)
            return False
        self._lock = descriptor
        return True

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def is_running(self) -> bool:
        try:
            claimed = self.claim()
        except FileNotFoundError:
            return False
        self.release()
        return not claimed

    def reserve_space(self) -> None:
        """Set aside enough to record the outcome on a disk that a job has filled."""
        with contextlib.suppress(OSError), open(self._reserve, "wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, _RESERVE_BYTES)

    def free_reserve(self) -> None:
        remove_file(self._reserve)

    def order(self) -> Optional[Order]:
        """None if it is missing or damaged."""
        stored = read_rebuildable(os.path.join(self.folder, "order.json")) or {}
        return read_order(stored) if _are_all(stored.get("jobs"), "name", "tool", "command") else None

    def progress(self) -> Progress:
        """A damaged one is that of a batch which has yet to be recovered."""
        return read_over(self._progress, _empty_progress(done=False))

    def finished_results(self) -> List[str]:
        """Each is JOB/REPEAT."""
        return [name for name in self._result_folders() if os.path.exists(os.path.join(self.results, name, MANIFEST))]

    def waiting_results(self) -> List[str]:
        """Once the batch is done, a folder that has lost its manifest counts too."""
        return self._result_folders() if self.progress()["done"] else self.finished_results()

    def manifest(self, name: str) -> Optional[Manifest]:
        """None if it is missing or damaged."""
        stored = read_rebuildable(os.path.join(self.results, name, MANIFEST)) or {}
        is_this = (stored.get("id"), stored.get("job")) == ("{}/{}".format(self.id, name), name.partition("/")[0])
        has_findings = _are_all(stored.get("findings"), "code", "severity", "message", "evidence", "remedy")
        return read_manifest(stored) if is_this and has_findings and "status" in stored else None

    def discard_result(self, name: str) -> None:
        """It is moved first, so that half a result is never taken for a damaged one."""
        discarded = os.path.join(self.folder, "discarded-" + os.urandom(4).hex())
        os.rename(os.path.join(self.results, name), discarded)
        sync(self.folder)
        remove_tree(discarded)

    def discard(self) -> List[str]:
        """Returns what had to stay. The batch then stays too, as a finished one, and is tried again."""
        names = sorted(names_like(self.folder, ".*"), key=lambda name: name != "order.json")
        kept = [
            left for name in names if name != "progress.json" for left in remove_tree(os.path.join(self.folder, name))
        ]
        if not kept:
            return remove_tree(self.folder)
        self.save(_empty_progress(done=True))
        return kept

    def _result_folders(self) -> List[str]:
        """In the order in which they were made, as far as that is known."""
        names = [
            "{}/{}".format(job, repeat)
            for job in names_like(self.results, r"[^.].*")
            for repeat in sorted(names_like(os.path.join(self.results, job), "[0-9]+"), key=int)
            if names_like(os.path.join(self.results, job, repeat), ".*")
        ]
        places = {name: place for place, name in enumerate(self.progress()["results"])}
        return sorted(names, key=lambda name: places.get(name, len(places)))


def _are_all(items: object, *keys: str) -> bool:
    """Whether it is a list of mappings with these keys. Damage that leaves valid JSON changes a name."""
    return isinstance(items, list) and all(isinstance(item, dict) and item.keys() >= set(keys) for item in items)


def left_behind(paths: List[str]) -> List[Finding]:
    message = "{} was not deleted: it is a mount, or another user's."
    return [finding("left_behind", message.format(path)) for path in paths[:1]]
