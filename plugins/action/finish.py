# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Waits for the runner that `start` began, and brings its results home."""

from __future__ import annotations

import json

from ..module_utils._findings.model import finding
from ..plugin_utils._jobs.collecting import CollectAction


class ActionModule(CollectAction):
    def work(self) -> None:
        # Through JSON, to be rid of Ansible's wrapper types.
        started = json.loads(json.dumps(self.task_vars["nsight_started"]))
        self.outcome["idle"] = started.get("idle", False)
        self.outcome["run_id"] = str(self.task_vars["nsight_run"]["run_id"])
        self.findings += started["findings"]
        self.lines += started["lines"]
        if "batch" not in started:
            return
        standing = self.bring_home({started["batch"]: 0})
        if not standing["offers"] and not standing["findings"]:
            remedy = "Look in the results folder of whoever ran boardlab.nsight.collect meanwhile."
            self.findings.append(finding("no_report", "The results were no longer on the board.", remedy=remedy))
