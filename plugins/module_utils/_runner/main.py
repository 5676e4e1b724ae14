# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The runner's command line. `profile` and timers start the same program.

run SPOOL BATCH     run a batch that the controller has placed
fire SPOOL JOB      make a batch from a job's schedule, and run it
recover SPOOL       clean up after runners that died
"""

import os
import signal
import sys
from typing import Dict

from .._board.identity import identify
from .._commands import SYSTEM_PATH
from .._findings.model import explain, finding
from . import clock, schedules
from .accounts import own_account
from .execution import JobRun
from .lease import lease
from .preflight import Preflight, Prepared
from .processes import adopt_orphans
from .recovery import recover_all
from .results import Ledger
from .spool import Batch, Spool


class Runner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._told_to_stop = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)

    def run(self) -> None:
        ledger, order = self._ledger, self._ledger.order
        who = "{} of {} ({} by {}, since {})".format(
            ledger.batch.id, order["jobs"][0]["job_name"], order["trigger"], own_account().name, clock.now()
        )
        reasons = [finding("interrupted", "The runner was told to stop before this job.")]
        ledger.batch.reserve_space()
        try:
            with lease(who, order["policy"]["wait_s"], self._announce_holder, self._interrupted):
                recover_all(ledger.batch.spool)
                self._run_jobs()
        except Exception as error:
            reasons = explain(error)
        ledger.close(reasons)

    def _run_jobs(self) -> None:
        ledger = self._ledger
        preflight = Preflight(ledger.order, ledger.board, ledger.batch.spool.folder)
        ready: Dict[str, Prepared] = {}
        for job in ledger.order["jobs"]:
            try:
                ready[job["name"]] = preflight.prepare(job)
            except Exception as error:
                ledger.announce("refused {}: {}".format(job["name"], explain(error)[-1]["message"]))
                ledger.close_job(job, explain(error))
        for prepared in ready.values():
            if self._told_to_stop:
                return
            try:
                JobRun(ledger, prepared, self._interrupted).run()
                ledger.close_job(prepared.plan.job, [])
            except Exception as error:
                ledger.close_job(prepared.plan.job, explain(error))

    def _announce_holder(self, holder: str) -> None:
        self._ledger.announce("waiting for the board, which is held by " + holder)

    def _on_signal(self, number: int, frame: object) -> None:
        self._told_to_stop = True

    def _interrupted(self) -> bool:
        return self._told_to_stop


def _run(batch: Batch) -> None:
    order = batch.order()
    if order:
        os.environ["PATH"] = order["search_path"]
        Runner(Ledger(batch, order, identify())).run()


def main() -> None:
    verb, spool_folder, *names = sys.argv[1:]
    spool = Spool(spool_folder)
    os.umask(0o022)
    os.environ.setdefault("PATH", SYSTEM_PATH)
    adopt_orphans()
    if verb == "run":
        batch = spool.batch(names[0])
        batch.claim(wait=True)
        _run(batch)
    elif verb == "fire":
        fired = schedules.fire(spool, names[0])
        if fired:
            _run(fired)
            schedules.note_outcome(fired, names[0])
    else:
        recover_all(spool)
