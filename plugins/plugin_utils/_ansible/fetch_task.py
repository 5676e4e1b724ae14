# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tasks that fetch results share with the one that reports on them."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ...module_utils._records.finding import Refusal
from ...module_utils._typing import Json
from .._config.results import RetentionSettings
from .._jobs.recording import Arrival, record_arrivals
from .._pages.board_lines import say_board
from .._runs.play_runs import PlayRuns
from .batches import Left, leave
from .board_task import BoardTask
from .controller_task import forget_answers
from .task import Task

FETCHED = "fetched"


class FetchTask(BoardTask):
    always_returns = {"jobs": [], "results": [], "run_id": "", "idle": False}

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
        if summary := record_arrivals(task.terminal, Path(results_dir), keep_reports, arrivals):
            task.result.details["ansible_stats"] = {"data": {"nsight_summary": summary}, "per_host": False}
            forget_answers(task)


def _run_of(task: Task, left: Left) -> str:
    """A board whose jobs could not be read has failed in the play's run, if another board got as far as one."""
    if left.result.details["idle"] and not left.result.ok:
        return next(reversed(PlayRuns(task.memory, Path(left.extra["results_dir"])).opened()), "")
    return str(left.result.details["run_id"])
