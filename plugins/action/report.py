# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints what happened on each board."""

from __future__ import annotations

from ..module_utils._typing import Json
from ..plugin_utils._actions import ReportAction


class ActionModule(ReportAction):
    def result(self) -> Json:
        self.say_outcomes()
        return {"changed": False}
