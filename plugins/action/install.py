# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Installs the matching builds on a board, and proves them."""

from __future__ import annotations

from ..module_utils._store.verdict import as_warning
from ..plugin_utils._actions import BoardAction
from ..plugin_utils._builds.provisioning import Provisioning
from ..plugin_utils._python_support import check_python


class ActionModule(BoardAction):
    def work(self) -> None:
        try:
            Provisioning(self, self._tools_are_named(), run=str(self._task._uuid)).provision()
        finally:
            python = self.outcome.get("board", {}).get("python")
            self.findings += map(as_warning, check_python(python) if python else [])

    def _tools_are_named(self) -> bool:
        """The role's default and a user's [nsys, ncu] are equal, but they are not the same object."""
        role, given = self._task._role, self.task_vars.get("nsight_tools")
        return given is not None and given is not (role.get_default_vars().get("nsight_tools") if role else None)
