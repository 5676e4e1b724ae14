# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings home all that waits in a board's spool, and says which runs did not happen."""

from __future__ import annotations

from ..module_utils._findings.model import finding
from ..module_utils._runner import handover, survey
from ..plugin_utils._jobs.collecting import CollectAction
from ..plugin_utils._settings.boards import BoardSettings
from ..plugin_utils._settings.jobs import WaitSettings


class ActionModule(CollectAction):
    def work(self) -> None:
        paths = BoardSettings(self.given).paths()
        if self.check_mode:
            waiting = self.board.call(handover.count_waiting, paths=paths)
            self.changed = bool(waiting)
            self.lines.append(f"would collect {waiting} result(s)")
        else:
            standing = self.bring_home(None, WaitSettings(self.given).wait)
            if standing["running"]:
                remedy = "Collect again later, or raise nsight_wait."
                self.findings.append(finding("board_busy", "A job still runs.", severity="warning", remedy=remedy))
            if not self.results:
                self.lines.append("nothing was collected")
        self.findings += self.board.call(survey.take_notices, paths=paths, check_mode=self.check_mode)
