# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Installs the matching builds on a board, and proves them."""

from __future__ import annotations

from ..module_utils._findings.model import as_warnings
from ..plugin_utils._actions import BoardAction
from ..plugin_utils._builds.provisioning import Provisioning
from ..plugin_utils._python_support import check_python


class ActionModule(BoardAction):
    def work(self) -> None:
        try:
            Provisioning(self, self.is_set("nsight_tools"), run=str(self._task._uuid)).provision()
        finally:
            python = self.outcome.get("board", {}).get("python")
            self.findings += as_warnings(check_python(python))
