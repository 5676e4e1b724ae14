# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records in their runs the results that boards have sent, writes the pages, and prints the closing lines."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from ...module_utils._records.finding import distinct
from ...module_utils._typing import Json
from .._gate.digests import describe
from .._gate.reanalysis import Reanalysis
from .._pages.html.pages import INDEX
from .._pages.publishing import publish
from .._pages.terminal.results import say_results
from .._runs.layout import PAGE, SCHEDULED
from .._runs.results_folder import open_results_folder
from .._runs.run import Run
from .._runs.wording import amount
from .._task_result import TaskResult
from .._terminal import ProgressLog, Terminal, shown

_PAGES_NAMED = 3


class Arrival(NamedTuple):
    """What one board's task fetched."""

    host: str
    result: TaskResult
    # The run that the play opened for it. Collect opens none.
    run_id: str
    # Under no_log it is recorded, and not printed.
    hidden: bool = False

    def fetched(self) -> set[tuple[str, str, str]]:
        return {(job["run_id"], self.host, job["name"]) for job in self.result.jobs or []}


def record_arrivals(
    terminal: Terminal, results_dir: Path, keep_reports: int, arrivals: list[Arrival], cache_dir: Path | None = None
) -> Json | None:
    """Answers with the summary of the play's run, or else of the last run that got results."""
    fetched = {item for arrival in arrivals for item in arrival.fetched()}
    opened = {arrival.run_id for arrival in arrivals} - {""}
    run_ids = sorted({run_id for run_id, _, _ in fetched} | opened)
    if not run_ids:
        return None
    last_night = max((run_id for run_id in run_ids if run_id.endswith(SCHEDULED)), default="")
    with open_results_folder(results_dir, describe, filling=run_ids) as results_folder:
        runs = sorted((Run.read(results_dir / run_id) for run_id in run_ids), key=lambda run: run.started)
        now = datetime.now(timezone.utc)
        reanalysis = Reanalysis(results_folder, cache_dir, ProgressLog(terminal.say))
        reanalysis.renew_trends({(host, job) for _, host, job in fetched})
        for run in runs:
            # The timers of earlier releases send their own summaries.
            reanalysis.renew(run.results)
            pairs = {(host, job) for run_id, host, job in fetched if run_id == run.run_id}
            _note_boards(run, arrivals, {host for host, _ in pairs}, last_night)
            run.note_arrival(now, pairs)
            results_folder.record(run)
        say_results(terminal, runs, {item for arrival in arrivals if not arrival.hidden for item in arrival.fetched()})
        freed = results_folder.drop_old_reports(keep_reports)
        publish(results_folder)
    terminal.say_findings(distinct(results_folder.history.warnings), indent="")
    if freed:
        terminal.say(f"Deleted {amount(freed, 'B')} of old raw reports, as nsight_keep_reports asks.")
    for run in runs[-_PAGES_NAMED:]:
        terminal.say(f"Report: {shown(run.folder / PAGE)}")
    if len(runs) > _PAGES_NAMED:
        terminal.say(f"All runs: {shown(results_dir / INDEX)}")
    return _summary(next((run for run in reversed(runs) if run.run_id in opened), runs[-1]))


def _note_boards(run: Run, arrivals: list[Arrival], senders: set[str], last_night: str) -> None:
    """Touch only these boards, since another batch or slice may own the rest."""
    complete = {result.host for result in run.results} - senders
    for host, result, run_id, _ in arrivals:
        # What went wrong with a board belongs to the run that the play opened, or else to the last night.
        expected = host in senders or (result.findings and host not in complete)
        if run_id == run.run_id or (not run_id and run.run_id == last_night and expected):
            run.hosts[host] = distinct(result.findings)
        elif host in senders:
            run.hosts[host] = []


def _summary(run: Run) -> Json:
    """Of the whole run so far. Its size does not grow with the fleet, since AWX stores it with the job."""
    return {
        "run_id": run.run_id,
        "status": run.status,
        "boards": len(run.hosts),
        "failed_boards": len({*run.failed_hosts, *(result.host for result in run.results if not result.ok)}),
        "results": len(run.results),
        "failed_results": sum(not result.ok for result in run.results),
        "report": str(run.folder / PAGE),
    }
