# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes the collection's timers, spool and builds off a board."""

from __future__ import annotations

from ..module_utils._runner import removal
from ..plugin_utils._actions import BoardAction
from ..plugin_utils._settings.jobs import RemoveSettings


class ActionModule(BoardAction):
    def work(self) -> None:
        settings = RemoveSettings(self.given)
        answer = self.board.call(
            removal.remove, paths=settings.paths(), discard_results=settings.discard_results, check_mode=self.check_mode
        )
        self.findings += answer["findings"]
        self.changed = bool(answer["removed"])
        verb = "would remove" if self.check_mode else "removed"
        self.lines.append(f"{verb} {', '.join(answer['removed'])}" if self.changed else "nothing to remove")
