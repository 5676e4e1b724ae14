# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says which builds a board profiles with."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._api import builds
from ..plugin_utils._ansible.batches import BUILDS
from ..plugin_utils._ansible.board_task import BoardTask
from ..plugin_utils._builds.workstation import FleetBuild
from ..plugin_utils._config.boards import BoardSettings
from ..plugin_utils._config.tasks import LaterSettings


class ActionModule(BoardTask):
    groups = (BoardSettings, LaterSettings)
    always_returns = {"builds": []}
    _fleet: Sequence[FleetBuild] = ()

    def work(self) -> None:
        answer = self.board_work.board.call(builds.in_use, paths=BoardSettings(self.given).paths())
        self.result.details.update({"board": answer["board"], "builds": answer["builds"]})
        self._fleet = [
            FleetBuild(self.host, build["tool"], version, build["target_dir"], build["digest"], answer["board"])
            for build in answer["builds"]
            if (version := build["version"])
        ]
        named = (f"{build['tool']} {build['version']} ({build['target_dir']})" for build in answer["builds"])
        self.result.lines.append(", ".join(named) or "no profiler")

    def close(self) -> None:
        BUILDS.leave(self, self.host, self._fleet)
        super().close()
