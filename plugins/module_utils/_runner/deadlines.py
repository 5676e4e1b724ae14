# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""When a step of the runner must end: at its time limit, or soon after the runner is told to stop."""

import hashlib
import math
import signal
import time
from typing import IO, Iterator, Optional

from .._files import MIB
from .._records.finding import Refusal, finding
from .._records.job import DEFAULT_TIMEOUT_S, Job

# What a step that saves something still gets after a stop.
SAVING_GRACE_S = 15
# A job's timeout is chosen for its workload, and may be too short for a busy board to list a folder.
_LEAST_S = 5
_S_PER_MIB = 1


class _Stop:
    asked_at = math.inf


def listen_for_stop() -> None:
    def note(number: int, frame: object) -> None:
        _Stop.asked_at = min(_Stop.asked_at, time.monotonic())

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, note)


def told_to_stop() -> bool:
    return _Stop.asked_at < math.inf


class Overdue(Refusal):
    """A step was given up."""


class Deadline:
    def __init__(self, step: str, seconds: float, grace: float = 0) -> None:
        """`step` follows "while", as in "placing the uploads". After a stop it has `grace` more seconds."""
        self._step = step
        self._seconds = seconds
        self._grace = grace
        self._began = time.monotonic()

    def allow_for(self, size: int) -> None:
        """A large file on a slow disk is no fault."""
        self._seconds += _S_PER_MIB * size / MIB

    def is_stopped(self) -> bool:
        return time.monotonic() >= max(_Stop.asked_at, self._began) + self._grace

    def has_passed(self) -> bool:
        return self.is_stopped() or time.monotonic() >= self._began + self._seconds

    def check(self) -> None:
        if self.is_stopped():
            raise Overdue(finding("interrupted", "The runner was told to stop while {}.".format(self._step)))
        if self.has_passed():
            message = "The runner was still {} after {:.0f} s.".format(self._step, self._seconds)
            raise Overdue(finding("timeout", message, remedy="Raise the job's timeout, or name fewer files."))


def deadline_for(job: Job, step: str, grace: float = 0) -> Deadline:
    return Deadline(step, max(job["timeout"] or DEFAULT_TIMEOUT_S, _LEAST_S), grace)


def copy_stream(source: IO[bytes], copy: IO[bytes], deadline: Deadline) -> None:
    copy.writelines(_blocks(source, deadline))


def read_through(source: IO[bytes], deadline: Deadline, copy: Optional[IO[bytes]] = None) -> str:
    """The checksum of a stream, and perhaps a copy of it."""
    digest = hashlib.sha256()
    for block in _blocks(source, deadline):
        digest.update(block)
        if copy:
            copy.write(block)
    return digest.hexdigest()


def _blocks(source: IO[bytes], deadline: Deadline) -> Iterator[bytes]:
    for block in iter(lambda: source.read(MIB), b""):
        deadline.check()
        yield block
