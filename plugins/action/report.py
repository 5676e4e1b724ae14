# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints what a board's earlier tasks did, and joins their results."""

from __future__ import annotations

from ..plugin_utils._ansible.task import Task
from ..plugin_utils._config.tasks import EarlierSettings, NameSettings
from ..plugin_utils._pages.terminal.boards import say_board
from ..plugin_utils._task_result import Answer


class ActionModule(Task):
    groups = (EarlierSettings, NameSettings)
    fails_on_findings = False

    def work(self) -> None:
        for earlier in EarlierSettings(self.given).results:
            self.result.add(earlier)
        say_board(self.terminal, NameSettings(self.given).board_name or self.host, self.result)

    def answer(self) -> Answer:
        return super().answer() if self.raised else self.told()
