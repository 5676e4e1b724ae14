# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tasks that fetch results share with the one that reports on them."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from pathlib import Path

from ...module_utils._records.finding import Refusal, bad_input
from ...module_utils._typing import Json
from .._config.one_command import CommandSettings, refuse_cut_command
from .._config.results import RetentionSettings
from .._jobs.recording import Arrival, record_arrivals
from .._pages.board_lines import say_board
from .._pages.top_rows import say_top_rows
from .._runs.play_runs import PlayRuns
from .._terminal import Terminal
from .batches import Left, leave
from .board_task import BoardTask
from .controller_task import forget_answers
from .task import Task

FETCHED = "fetched"
# Of more results than this, the top rows would be too long to read.
_RESULTS_WITH_ROWS = 3
# nsight_command does not say what its program uses, so what it does not use is no news.
_UNASKED_FOR = ("no_cuda_activity", "no_nvtx_ranges")


class FetchTask(BoardTask):
    always_returns = {"jobs": [], "results": [], "run_id": "", "idle": False}
    keeps_code = True

    def _check_options(self) -> None:
        super()._check_options()
        settings, has_jobs = CommandSettings(self.given), bool(self.given.get("nsight_jobs"))
        if settings.command:
            refuse_cut_command(self.task_vars)
            if has_jobs:
                self.terminal.say(f"{self.host}: nsight_command runs in place of nsight_jobs")
            self.given["nsight_jobs"] = [settings.job()]
            self.result.details["quick"] = True
        elif settings.upload and not has_jobs:
            raise bad_input("nsight_upload goes with nsight_command, which is not given.", "Add nsight_command=./app.")

    def close(self) -> None:
        extra: Json = {"results_dir": "", "keep_reports": 0}
        # A mistake in these has been noted, and must still be printed.
        with contextlib.suppress(Refusal):
            settings = RetentionSettings(self.given)
            extra = {"results_dir": str(settings.results_dir), "keep_reports": settings.keep_reports}
        if self.later:
            leave(self, FETCHED, self.board_work.host, **extra)
        else:
            report_fetched(self, [Left(self.board_work.host, self.result, self.hidden, extra)])


def report_fetched(task: Task, fetched: list[Left]) -> None:
    folders: dict[tuple[str, int], list[Arrival]] = {}
    for left in fetched:
        if not left.hidden:
            say_board(task.terminal, left.board, left.result)
        if left.extra["results_dir"] and not task.check_mode:
            arrival = Arrival(left.board, left.result, _run_of(task, left), left.hidden)
            folders.setdefault((left.extra["results_dir"], left.extra["keep_reports"]), []).append(arrival)
    for (results_dir, keep_reports), arrivals in folders.items():
        terminal = task.terminal
        if all(arrival.result.details.get("quick") for arrival in arrivals):
            terminal = dataclasses.replace(terminal, quiet_codes=_UNASKED_FOR)
        task.attempt(functools.partial(_say_top_rows, terminal, Path(results_dir), arrivals))
        if summary := record_arrivals(terminal, Path(results_dir), keep_reports, arrivals):
            task.result.details["ansible_stats"] = {"data": {"nsight_summary": summary}, "per_host": False}
            forget_answers(task)


def _say_top_rows(terminal: Terminal, results_dir: Path, arrivals: list[Arrival]) -> None:
    """For the loop of edit, run and look: one job, or nsight_command on a few boards. Collect opens no run."""
    fetched = sorted(
        item for arrival in arrivals if arrival.run_id and not arrival.hidden for item in arrival.fetched()
    )
    if len(fetched) <= (_RESULTS_WITH_ROWS if terminal.quiet_codes else 1):
        for run_id, host, job in fetched:
            say_top_rows(terminal, results_dir, run_id, (host, job))


def _run_of(task: Task, left: Left) -> str:
    """A board whose jobs could not be read has failed in the play's run, if another board got as far as one."""
    if left.result.details["idle"] and not left.result.ok:
        return next(reversed(PlayRuns(task.memory, Path(left.extra["results_dir"])).opened()), "")
    return str(left.result.details["run_id"])
