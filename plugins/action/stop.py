# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stops a board's running jobs."""

from __future__ import annotations

from ..module_utils._api import stopping
from ..module_utils._wording import counted
from ..plugin_utils._ansible.board_task import BoardTask
from ..plugin_utils._config.boards import BoardSettings
from ..plugin_utils._config.tasks import LaterSettings


class ActionModule(BoardTask):
    groups = (BoardSettings, LaterSettings)
    always_returns = {"stopped": []}

    def work(self) -> None:
        board = self.board_work.board
        board.transport.expect_long_calls()
        answer = board.call(stopping.stop, paths=BoardSettings(self.given).paths(), check_mode=self.check_mode)
        self.result.changed = bool(answer["jobs"])
        self.result.findings += answer["findings"]
        self.result.details["stopped"] = answer["jobs"]
        verb = "would stop" if self.check_mode else "stopped"
        self.result.lines.append(
            f"{verb} {', '.join(answer['jobs'])}" if answer["jobs"] else "no job of yours is running"
        )
        if answer["waiting"]:
            self.result.lines.append(f"boardlab.nsight.collect fetches {counted(answer['waiting'], 'result')}")
