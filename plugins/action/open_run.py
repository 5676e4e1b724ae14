# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives the play its run id, and the run its folder."""

from __future__ import annotations

from ..module_utils._typing import Json
from ..plugin_utils._actions import Action
from ..plugin_utils._results.runs import new_run_id, open_run
from ..plugin_utils._settings.results import RunSettings


class ActionModule(Action):
    def result(self) -> Json:
        settings = RunSettings(self.given)
        # Read now, so that a mistake stops the play before the jobs and not after them.
        labels, _ = settings.labels, settings.keep_reports
        if self.check_mode:
            return {"changed": False, "run_id": settings.run_id or new_run_id(settings.results_dir)}
        return {"changed": False, "run_id": open_run(settings.results_dir, settings.run_id, labels)}
