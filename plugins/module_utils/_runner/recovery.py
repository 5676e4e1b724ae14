# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Cleans up after a runner that died: saves the report if it can, and puts the board back."""

import contextlib
import os
from typing import List

from .._board import power
from .._board.identity import identify
from .._files import locked
from .._findings.model import Finding, Refusal, explain, finding
from .._tools.registry import launcher_of
from .._typing import Json
from .preflight import venue_for
from .processes import carrying, kill_all
from .results import Ledger
from .scratch import Scratch
from .spool import Batch, Spool, discard_tree
from .supervision import finishing_limit
from .venue import SESSION_VARIABLE, Capture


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
    ledger = Ledger(batch, order, identify())
    if ledger.progress["current"]:
        ledger.progress["findings"] += _end_capture(ledger, ledger.progress["current"])
    ledger.progress["findings"] += power.restore(batch.folder)
    discard_tree(batch.private)
    ledger.close([finding("interrupted", "The runner was killed, or the board restarted, before the job ended.")])


def _end_capture(ledger: Ledger, current: Json) -> List[Finding]:
    job = next(job for job in ledger.order["jobs"] if job["name"] == current["job"])
    install, session = ledger.order["installs"][job["tool"]], current["session"]
    launcher = launcher_of(job["tool"])
    scratch = Scratch(os.path.join(ledger.batch.private, "scratch"))
    marker = "{}={}".format(SESSION_VARIABLE, session)
    findings: List[Finding] = []
    try:
        plan = launcher.plan(install, job)
        venue = venue_for(plan)
        capture = Capture(install, plan, session, scratch, "/", "", launcher.environment(install), os.devnull)
        if carrying(marker) or job["container"] or job["service"]:
            # nsys's agent outlives its runner, and can still write the report.
            for command in filter(
                None, (launcher.stop_command(install, session), launcher.shutdown_command(install, session))
            ):
                venue.control(capture, command, finishing_limit(0))
        findings += venue.close(session)
    except (Refusal, OSError) as error:
        findings += explain(error)
    kill_all(lambda: carrying(marker))
    with contextlib.suppress(OSError):
        scratch.harvest(launcher.report_suffixes, ledger.next_folder(job))
    return findings
