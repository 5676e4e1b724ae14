# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints doctor's table and findings, and stores them."""

from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils._typing import Json
from ..plugin_utils._actions import ReportAction
from ..plugin_utils._doctor import by_boards, capability_table, entry_of, store
from ..plugin_utils._settings.boards import OutputSettings
from ..plugin_utils._terminal import say, say_findings, shown


class ActionModule(ReportAction):
    def result(self) -> Json:
        entries = {host: entry_of(outcome) for host, outcome in self.outcomes.items()}
        for host, outcome in self.outcomes.items():
            say(f"{host}: " + "\n  ".join(outcome["lines"] or ["not examined"]), None if outcome["ok"] else "red")
        say("\n" + capability_table(entries))
        for hosts, findings in by_boards(entries).items():
            if Display().verbosity or any(item["severity"] != "info" for item in findings):
                say(f"\n{hosts}:")
                say_findings(findings)
        if not self.check_mode:
            say(f"\nReport: {shown(store(OutputSettings(self.given).results_dir, entries))}")
        return {"changed": False}
