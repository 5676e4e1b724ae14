# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the actions of abi_info and driver_info share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._records.finding import bad_input
from ...module_utils._typing import Json
from .._config.boards import PrefixSettings
from .._config.builds import ToolSettings
from .._config.tasks import LaterSettings, PathSettings
from .board_task import BoardTask
from .task import spelled_out


class CheckTask(BoardTask):
    groups = (PathSettings, ToolSettings, PrefixSettings, LaterSettings)
    fails_on_findings = False
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        if self._task.async_val:
            # Only Ansible's own transport can leave a module running.
            return dict(self._execute_module(task_vars=task_vars, wrap_async=True))
        return super().run(tmp, task_vars)

    def check(self, function: Callable[..., Json]) -> None:
        if "path" not in self.options:
            self.anchor_image()
        where, tools = PathSettings(self.given), ToolSettings(self.given).tools
        if "path" in self.options and not where.path:
            raise bad_input("path is empty.", "Name a file or a folder, or leave path out.")
        if tools and where.path:
            raise bad_input("path names what to check, and so does tools.", "Give path, or tools alone.")
        prefix = PrefixSettings(self.given).prefix
        answer = self.board_work.board.call(
            function, path=where.path, root=where.root or "/", tools=tools, prefix=prefix
        )
        self.result.findings += answer.pop("findings")
        self.result.details.update(answer)

    def close(self) -> None:
        """The findings are for the play to use."""

    def answer(self) -> Json:
        answer = super().answer()
        return {**answer, "msg": spelled_out(self.raised)} if answer.get("failed") else answer
