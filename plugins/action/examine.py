# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Examines one board for doctor."""

from __future__ import annotations

import time

from ..module_utils._doctor.examine import Concerns, examine
from ..module_utils._tools.registry import TOOLS
from ..plugin_utils._actions import BoardAction
from ..plugin_utils._doctor import check_clock, describe_board
from ..plugin_utils._python_support import check_python
from ..plugin_utils._settings.boards import BoardSettings, ViewerSettings
from ..plugin_utils._settings.builds import BuildSettings, ToolSettings


class ActionModule(BoardAction):
    def work(self) -> None:
        paths, concerns = BoardSettings(self.given).paths(), self._concerns()
        asked_at = time.time()
        entry = self.board.call(examine, paths=paths, concerns=concerns)
        self.findings += entry.pop("findings")
        self.findings += check_python(entry["board"]["python"])
        self.findings += check_clock(entry.pop("time"), asked_at, time.time())
        self.outcome["examined"] = entry
        self.lines += describe_board(entry)

    def _concerns(self) -> Concerns:
        tools, builds = ToolSettings(self.given).tools, BuildSettings(self.given)
        return {
            "expected": tools,
            "decisive": tools if self.is_set("nsight_tools") else list(TOOLS),
            "target_dirs": {tool: getattr(builds, f"{tool}_target_dir") for tool in TOOLS},
            "viewer_version": ViewerSettings(self.given).viewer_version,
        }
