# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks the controller's viewers against the fleet, and on Linux installs what is missing."""

from __future__ import annotations

from ..module_utils._findings.model import errors
from ..module_utils._typing import Json
from ..plugin_utils._actions import ReportAction
from ..plugin_utils._builds.workstation import FleetBuild, Workstation
from ..plugin_utils._terminal import say, say_findings


class ActionModule(ReportAction):
    def result(self) -> Json:
        self.say_outcomes()
        fleet = [
            FleetBuild(host, build["tool"], build["version"], build["target_dir"], build["digest"], outcome["board"])
            for host, outcome in self.outcomes.items()
            for build in outcome.get("builds", [])
            if build["version"]
        ]
        workstation = Workstation(self.given, self.check_mode, lambda text: say(f"workstation: {text}"))
        workstation.equip(fleet)
        say_findings(workstation.findings)
        failures = errors(workstation.findings)
        return {
            "changed": workstation.changed,
            "findings": workstation.findings,
            "failed": bool(failures),
            "msg": " ".join(f"{item['code']}: {item['message']}" for item in failures),
        }
