# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says which builds a board profiles with."""

from __future__ import annotations

from ..module_utils._store.adoption import in_use
from ..plugin_utils._actions import BoardAction
from ..plugin_utils._settings.boards import BoardSettings


class ActionModule(BoardAction):
    def work(self) -> None:
        self.outcome.update(self.board.call(in_use, paths=BoardSettings(self.given).paths()))
        builds = (f"{build['tool']} {build['version']} ({build['target_dir']})" for build in self.outcome["builds"])
        self.lines.append(", ".join(builds) or "no profiler")
