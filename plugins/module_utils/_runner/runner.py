# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a batch's jobs, one after another, while it holds the board."""

import signal
from typing import Dict

from .. import _clock
from .._board.accounts import own_account
from .._records.finding import explain, finding
from .._spool.recorder import BatchRecorder
from .._spool.spool import spool_of
from .execution import JobRun
from .lease import lease
from .preflight import Preflight, Prepared
from .recovery import recover_all


class Runner:
    def __init__(self, recorder: BatchRecorder) -> None:
        self._recorder = recorder
        self._told_to_stop = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)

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
            with lease(who, order["policy"]["wait_s"], self._announce_holder, self._interrupted):
                recover_all(spool_of(recorder.batch))
                self._run_jobs()
        except Exception as error:
            reasons = explain(error)
        recorder.close(reasons)

    def _run_jobs(self) -> None:
        recorder = self._recorder
        preflight = Preflight(recorder.order, recorder.board, spool_of(recorder.batch).folder)
        ready: Dict[str, Prepared] = {}
        for job in recorder.order["jobs"]:
            try:
                ready[job["name"]] = preflight.prepare(job)
            except Exception as error:
                recorder.announce("refused {}: {}".format(job["name"], explain(error)[-1]["message"]))
                recorder.close_job(job, explain(error))
        for prepared in ready.values():
            if self._told_to_stop:
                return
            try:
                JobRun(recorder, prepared, self._interrupted).run()
                recorder.close_job(prepared.plan.job, [])
            except Exception as error:
                recorder.close_job(prepared.plan.job, explain(error))

    def _announce_holder(self, holder: str) -> None:
        self._recorder.announce("waiting for the board, which is held by " + holder)

    def _on_signal(self, number: int, frame: object) -> None:
        self._told_to_stop = True

    def _interrupted(self) -> bool:
        return self._told_to_stop
