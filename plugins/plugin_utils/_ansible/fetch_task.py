# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tasks that fetch results share with the one that reports on them."""

from __future__ import annotations

import contextlib

from ...module_utils._records.finding import Refusal, bad_input
from .._config.builds import CacheSettings
from .._config.one_command import CommandSettings, refuse_cut_command
from .._config.results import RetentionSettings
from .batches import FETCHED, BoardResult, Retention
from .board_task import BoardTask


class FetchTask(BoardTask):
    always_returns = {"run_id": "", "idle": False}
    keeps_code = True

    def perform(self) -> None:
        self.result.jobs = []
        super().perform()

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
        retention = None
        # A mistake in these has been noted, and must still be printed.
        with contextlib.suppress(Refusal):
            settings = RetentionSettings(self.given)
            retention = Retention(settings.results_dir, settings.keep_reports, CacheSettings(self.given).cache_dir)
        if self.later:
            FETCHED.leave(self, self.board_work.host, retention)
        else:
            # A task that only starts jobs would keep them waiting for this import.
            from .fetch_report import report_fetched

            report_fetched(self, [BoardResult(self.host, self.board_work.host, self.result, self.hidden, retention)])
