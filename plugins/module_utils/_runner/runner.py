# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a batch's jobs, one after another, while it holds the board."""

import contextlib
import glob
import os
from typing import Callable, Dict, Iterator, List, Optional, Tuple

from .. import _clock
from .._board.accounts import own_account
from .._commands import wait_until
from .._deletion import remove_tree
from .._files import remove_file, try_lock, write_atomically
from .._links import read_plain
from .._records.finding import Refusal, error_findings, finding
from .._records.job import Job, has_windows
from .._spool.recorder import BatchRecorder
from .._spool.spool import spool_of
from . import board_power
from .deadlines import listen_for_stop, told_to_stop
from .execution import JobRun
from .preflight.checks import Preflight, Prepared
from .recovery import recover_all


class Runner:
    def __init__(self, recorder: BatchRecorder) -> None:
        self._recorder = recorder
        # The mode that was set and whether the clocks were locked, or None where that is not known.
        self._power: Optional[Tuple[str, bool]] = None
        listen_for_stop()

    def run(self) -> None:
        recorder, order = self._recorder, self._recorder.order
        who = "{} of {} ({} by {}, since {})".format(
            recorder.batch.id, order["jobs"][0]["job_name"], order["trigger"], own_account().name, _clock.now()
        )
        if spool_of(recorder.batch).project:
            who += " in project " + spool_of(recorder.batch).project
        reasons = [finding("interrupted", "The runner was told to stop before this job.")]
        recorder.batch.reserve_space()
        try:
            with lease(who, order["policy"]["wait_s"], self._announce_holder, told_to_stop):
                recover_all(spool_of(recorder.batch))
                board_power.await_own_settings(told_to_stop)
                self._run_jobs()
        except Exception as error:
            reasons = error_findings(error)
        recorder.close(reasons)

    def _run_jobs(self) -> None:
        recorder = self._recorder
        preflight = Preflight(recorder.order, recorder.board, spool_of(recorder.batch).folder)
        ready: Dict[str, Prepared] = {}
        for job in recorder.order["jobs"]:
            if told_to_stop():
                return
            try:
                ready[job["name"]] = preflight.prepare(job)
            except Exception as error:
                recorder.announce("refused {}: {}".format(job["name"], error_findings(error)[-1]["message"]))
                recorder.close_job(job, error_findings(error))
        for group in groups([prepared.plan.job for prepared in ready.values()]):
            if told_to_stop():
                return
            try:
                self._run_group(group, ready)
            finally:
                remove_tree(recorder.batch.private)
                recorder.progress["findings"] += board_power.put_back()
                self._power = None

    def _run_group(self, group: List[Job], ready: Dict[str, Prepared]) -> None:
        recorder, order = self._recorder, turns(group)
        runs: Dict[str, JobRun] = {}
        for place, job in enumerate(order):
            name, repeat = job["name"], order[: place + 1].count(job)
            if name in recorder.progress["closed_jobs"]:
                continue
            try:
                if told_to_stop():
                    raise Refusal(finding("interrupted", "The runner was told to stop before this run."))
                if repeat == 1:
                    runs[name] = JobRun(recorder, ready[name], told_to_stop)
                if repeat == 1 or order[place - 1] is not job:
                    runs[name].prepare(first=repeat == 1)
                self._set_power(job)
                runs[name].take_turn(repeat)
                if job not in order[place + 1 :]:
                    runs[name].clear_up()
                    recorder.close_job(job, [])
            except Exception as error:
                recorder.close_job(job, error_findings(error))

    def _set_power(self, job: Job) -> None:
        wanted = (job["power_mode"], job["lock_clocks"])
        if wanted != self._power:
            self._power = None
            board_power.change(*wanted)
            self._power = wanted

    def _announce_holder(self, holder: str) -> None:
        self._recorder.announce("waiting for the board, which is held by " + holder)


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


def _lease_path() -> str:
    return os.path.join("/run/lock" if _is_public("/run/lock") else "/tmp", "boardlab-nsight.lease")


def _is_public(folder: str) -> bool:
    # Every user must come to the same answer, so ask the mode and not our own access.
    return os.path.isdir(folder) and bool(os.stat(folder).st_mode & 0o002)


def _open_lease() -> int:
    """The file is never unlinked. O_CREAT on another user's file fails in a sticky folder, so it is made apart."""
    with contextlib.suppress(FileExistsError):
        descriptor = os.open(_lease_path(), os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o644)
        os.fchmod(descriptor, 0o644)
        return descriptor
    return os.open(_lease_path(), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def _holder() -> str:
    with contextlib.suppress(OSError):
        newest = max(glob.glob(_lease_path() + ".*"), key=lambda card: os.lstat(card).st_mtime, default="")
        return read_plain(newest, 300) or "another job"
    return "another job"


@contextlib.contextmanager
def lease(who: str, wait_s: float, on_wait: Callable[[str], None], give_up: Callable[[], bool]) -> Iterator[None]:
    """One job at a time on a board, across users and timers."""
    descriptor = _open_lease()
    # One name card for each user, since none can write another's file.
    card = "{}.{}".format(_lease_path(), os.geteuid())
    try:
        if not try_lock(descriptor):
            on_wait(_holder())
            wait_until(lambda: give_up() or try_lock(descriptor), wait_s, interval=0.2)
            if not try_lock(descriptor):
                code = "interrupted" if give_up() else "board_busy"
                raise Refusal(finding(code, "Gave up waiting for the board, which is held by {}.".format(_holder())))
        with contextlib.suppress(OSError):
            write_atomically(card, who.encode(), 0o644)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                remove_file(card)
    finally:
        os.close(descriptor)
