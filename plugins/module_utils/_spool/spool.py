# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The spool: the board's folder of batches, their waiting results, uploads, runners and schedules."""

import contextlib
import fcntl
import glob
import hashlib
import os
import shutil
import stat
import time
from typing import List, Optional, cast

from .._files import MANIFEST, MIB, files_under, read_json, remove_file, write_atomically, write_json
from .._paths import Paths
from .._records.finding import Finding, Refusal, finding
from .._records.job import Order, read_order
from .._typing import Json, TypedDict

FOLDERS = ("batches", "outbox", "runners", "schedules", "uploads")
# Others may pass through to what is handed to them, and list nothing.
PASSABLE = 0o711
_RESERVE_BYTES = 2 * MIB


class Progress(TypedDict):
    events: List[str]
    # Each is JOB/REPEAT, a complete folder under results/.
    results: List[str]
    closed_jobs: List[str]
    # The job being run and its profiler session: what recovery needs.
    current: Optional[Json]
    findings: List[Finding]
    done: bool


def make_folder(path: str, mode: int) -> str:
    os.makedirs(path, exist_ok=True)
    os.chmod(path, mode)
    return path


def discard_tree(path: str) -> None:
    """Remove a folder, read-only subfolders included. What another user's container left may stay."""
    shutil.rmtree(path, ignore_errors=True)
    if os.geteuid() != 0 and os.path.exists(path):
        for parent, folders, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in folders):
                with contextlib.suppress(OSError):
                    if not os.path.islink(folder):
                        os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def tree_bytes(folder: str) -> int:
    total = 0
    for path in files_under(folder):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            total += status.st_size if stat.S_ISREG(status.st_mode) else 0
    return total


class Batch:
    """One order and what came of it. Whoever holds its lock is its runner."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.id = os.path.basename(folder)
        self.results = os.path.join(folder, "results")
        self.private = os.path.join(folder, "private")
        self.log = os.path.join(folder, "runner.log")
        self._progress = os.path.join(folder, "progress.json")
        self._reserve = os.path.join(folder, "reserve")
        self._lock: Optional[int] = None

    @property
    def spool(self) -> "Spool":
        return Spool(os.path.dirname(os.path.dirname(self.folder)))

    def order(self) -> Optional[Order]:
        stored = read_json(os.path.join(self.folder, "order.json"))
        return read_order(stored) if stored else None

    def progress(self) -> Progress:
        fresh: Json = {"events": [], "results": [], "closed_jobs": [], "current": None, "findings": [], "done": False}
        return cast(Progress, read_json(self._progress) or fresh)

    def save(self, progress: Progress) -> None:
        write_json(self._progress, dict(progress))

    def claim(self, wait: bool = False) -> bool:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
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

    def waiting_results(self) -> List[str]:
        names = self.progress()["results"]
        return [name for name in names if os.path.exists(os.path.join(self.results, name, MANIFEST))]


class Spool:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.outbox = os.path.join(folder, "outbox")
        self.uploads = os.path.join(folder, "uploads")
        self.schedules = os.path.join(folder, "schedules")
        self._batches = os.path.join(folder, "batches")
        self._runners = os.path.join(folder, "runners")

    def create(self) -> None:
        os.makedirs(self.folder, exist_ok=True)
        for name in FOLDERS:
            shared = name in ("batches", "outbox") and os.geteuid() == 0
            make_folder(os.path.join(self.folder, name), PASSABLE if shared else 0o700)

    def exists(self) -> bool:
        return os.path.isdir(self._batches)

    def is_foreign(self) -> bool:
        """Whether it is there, and another user's."""
        return self.exists() and os.stat(self._batches).st_uid != os.geteuid()

    def may_hold_results(self) -> bool:
        """Works without permission to list: a folder's link count is two plus its subfolders, where it is kept."""
        return self.exists() and os.stat(self._batches).st_nlink != 2

    def batch(self, batch_id: str) -> Batch:
        return Batch(os.path.join(self._batches, os.path.basename(batch_id)))

    def batches(self) -> List[Batch]:
        return [self.batch(name) for name in sorted(os.listdir(self._batches))] if self.exists() else []

    def add_batch(self, order: Order) -> Batch:
        """The caller holds the spool's lock until the batch has a runner, or recovery would take it for a dead one."""
        batch = self.batch("{}-{}".format(time.strftime("%Y%m%dT%H%M%S", time.gmtime()), os.urandom(4).hex()))
        make_folder(batch.folder, PASSABLE)
        make_folder(batch.results, 0o700)
        write_json(os.path.join(batch.folder, "order.json"), dict(order))
        return batch

    def waiting_count(self) -> int:
        return sum(len(batch.waiting_results()) for batch in self.batches())

    def waiting_bytes(self) -> int:
        return sum(tree_bytes(batch.results) for batch in self.batches())

    def runner_path(self, bundle: bytes) -> str:
        return os.path.join(self._runners, hashlib.sha256(bundle).hexdigest()[:16] + ".pyz")

    def keep_runner(self, bundle: bytes) -> str:
        """Store this release's runner, and drop the ones that neither a timer nor a batch can be using."""
        path = self.runner_path(bundle)
        if not os.path.exists(path) or os.path.getsize(path) != len(bundle):
            write_atomically(path, bundle)
        if not self.batches():
            used = {path} | {schedule["runner"] for schedule in self.stored_schedules()}
            for other in set(files_under(self._runners)) - used:
                remove_file(other)
        return path

    def schedule_path(self, job_name: str) -> str:
        return os.path.join(self.schedules, job_name + ".json")

    def stored_schedules(self) -> List[Json]:
        paths = sorted(glob.glob(os.path.join(glob.escape(self.schedules), "*.json")))
        return [schedule for schedule in map(read_json, paths) if schedule]

    def live_orders(self) -> List[Order]:
        """What timers will run, and what is running now."""
        running = [batch.order() for batch in self.batches() if batch.is_running()]
        return [schedule["order"] for schedule in self.stored_schedules()] + [order for order in running if order]


def own_spool(paths: Paths) -> Spool:
    spool = Spool(paths["spool"])
    if spool.is_foreign():
        remedy = "Run with the same become as before, or give each user a nsight_spool_dir of their own."
        raise Refusal(finding("spool_hidden", spool.folder + " is another user's.", severity="error", remedy=remedy))
    return spool
