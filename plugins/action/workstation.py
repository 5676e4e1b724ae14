# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks the controller's viewers against the fleet, and on Linux installs what is missing."""

from __future__ import annotations

from ..module_utils._records.finding import bad_input
from ..plugin_utils._ansible.batches import BUILDS
from ..plugin_utils._ansible.task import Task
from ..plugin_utils._builds.workstation import FleetBuild, Workstation
from ..plugin_utils._config.boards import ViewerSettings
from ..plugin_utils._config.builds import BuildSettings, WorkstationSettings
from ..plugin_utils._config.tasks import LaterSettings


class ActionModule(Task):
    groups = (WorkstationSettings, ViewerSettings, LaterSettings)
    spare_groups = (BuildSettings,)

    def work(self) -> None:
        with BUILDS.taking(self) as boards, self.memory.shared("workstation", list[str]) as earlier:
            if not (boards or earlier):
                raise bad_input("No board has been asked for its builds.", "Run boardlab.nsight.build_info first.")
            earlier += [left.board for left in boards]
            if boards:
                self.attempt(lambda: self._equip([build for left in boards for build in left.extra]))

    def _equip(self, fleet: list[FleetBuild]) -> None:
        workstation = Workstation(self.given, self.check_mode, lambda text: self.terminal.say(f"workstation: {text}"))
        workstation.equip(fleet)
        self.terminal.say_findings(workstation.findings)
        self.result.changed = workstation.changed
        self.result.findings += workstation.findings
