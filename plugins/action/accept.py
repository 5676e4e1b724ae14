# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records a run as the accepted baseline of its boards and jobs."""

from __future__ import annotations

from ..module_utils._findings.model import Refusal, distinct
from ..module_utils._typing import Json
from ..plugin_utils._actions import ControllerAction
from ..plugin_utils._results.archive import open_archive
from ..plugin_utils._results.inventory import InventoryBoards
from ..plugin_utils._results.judging import Accepting
from ..plugin_utils._settings.results import AcceptSettings
from ..plugin_utils._terminal import say, say_findings


class ActionModule(ControllerAction):
    def result(self) -> Json:
        boards = InventoryBoards(self._task, self._templar, self.task_vars)
        settings = AcceptSettings(boards.shared_variables())
        with open_archive(settings.results_dir, read_only=self.check_mode) as archive:
            accepting = Accepting(archive, boards, settings)
            if settings.withdraw:
                accepting.withdraw()
            else:
                accepting.accept()
            archive.publish()
        say_findings(distinct(archive.history.warnings), indent="")
        for line in accepting.lines:
            say(line)
        if accepting.findings:
            raise Refusal(*accepting.findings)
        return {"changed": accepting.changed}
