# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tasks that fetch results share with the one that reports on them."""

from __future__ import annotations

import contextlib

from ...module_utils._records.finding import Refusal, bad_input
from ...module_utils._typing import Json
from .._config.one_command import CommandSettings, refuse_cut_command
from .._config.results import RetentionSettings
from .batches import BoardResult, leave
from .board_task import BoardTask

FETCHED = "fetched"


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
            # A task that only starts jobs would keep them waiting for this import.
            from .fetch_report import report_fetched

            report_fetched(self, [BoardResult(self.board_work.host, self.result, self.hidden, extra)])
