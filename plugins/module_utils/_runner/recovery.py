# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Cleans up after a runner that died: saves the report if it can, and puts the board back."""

import contextlib
import os
from typing import List

from .._board import power
from .._board.identity import identify
from .._files import locked
from .._records.finding import Finding, Refusal, explain, finding
from .._spool.recorder import BatchRecorder
from .._spool.spool import Batch, Spool, discard_tree
from .._tools.registry import command_builder_of
from .._typing import Json
from .launch import SESSION_VARIABLE, Capture
from .preflight import launch_for
from .processes import carrying, kill_all
from .scratch import Scratch
from .supervision import finishing_limit


def recover_all(spool: Spool) -> None:
    with locked(spool.folder):
        orphans = [batch for batch in spool.batches() if _claim_if_orphaned(batch)]
    for batch in orphans:
        try:
            _recover(batch)
        finally:
            batch.release()


def _claim_if_orphaned(batch: Batch) -> bool:
    with contextlib.suppress(FileNotFoundError, Refusal):
        if not batch.progress()["done"] and batch.claim():
            if not batch.progress()["done"]:
                return True
            batch.release()
    return False


def _recover(batch: Batch) -> None:
    order = batch.order()
    if order is None:
        discard_tree(batch.folder)
        return
    recorder = BatchRecorder(batch, order, identify())
    if recorder.progress["current"]:
        recorder.progress["findings"] += _end_capture(recorder, recorder.progress["current"])
    recorder.progress["findings"] += power.restore(batch.folder)
    discard_tree(batch.private)
    recorder.close([finding("interrupted", "The runner was killed, or the board restarted, before the job ended.")])


def _end_capture(recorder: BatchRecorder, current: Json) -> List[Finding]:
    job = next(job for job in recorder.order["jobs"] if job["name"] == current["job"])
    install, session = recorder.order["installs"][job["tool"]], current["session"]
    builder = command_builder_of(job["tool"])
    scratch = Scratch(os.path.join(recorder.batch.private, "scratch"))
    marker = "{}={}".format(SESSION_VARIABLE, session)
    findings: List[Finding] = []
    try:
        plan = builder.plan(install, job)
        launch = launch_for(plan)
        capture = Capture(install, plan, session, scratch, "/", "", builder.environment(install), os.devnull)
        if carrying(marker) or job["container"] or job["service"]:
            # nsys's agent outlives its runner, and can still write the report.
            for command in filter(
                None, (builder.stop_command(install, session), builder.shutdown_command(install, session))
            ):
                launch.control(capture, command, finishing_limit(0))
        findings += launch.close(session)
    except (Refusal, OSError) as error:
        findings += explain(error)
    kill_all(lambda: carrying(marker))
    with contextlib.suppress(OSError):
        scratch.harvest(builder.report_suffixes, recorder.next_folder(job))
    return findings
