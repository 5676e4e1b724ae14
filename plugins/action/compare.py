# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges a run against its baseline."""

from __future__ import annotations

from collections import Counter

from ..module_utils._findings.model import distinct, errors
from ..module_utils._typing import Json
from ..plugin_utils._actions import ControllerAction
from ..plugin_utils._results.archive import open_archive
from ..plugin_utils._results.closing import say_comparisons
from ..plugin_utils._results.inventory import InventoryBoards
from ..plugin_utils._results.judging import Comparing
from ..plugin_utils._results.record import verdict_of
from ..plugin_utils._results.runs import PAGE
from ..plugin_utils._results.wording import when
from ..plugin_utils._settings.results import CompareSettings
from ..plugin_utils._terminal import say, say_findings, shown

_FAILURES_NAMED = 5


class ActionModule(ControllerAction):
    def result(self) -> Json:
        """A regression leaves the task ok, since Ansible drops a failed task's stats. The role fails on `ok`."""
        boards = InventoryBoards(self._task, self._templar, self.task_vars)
        settings = CompareSettings(boards.shared_variables())
        with open_archive(settings.results_dir, read_only=self.check_mode) as archive:
            comparing = Comparing(archive, boards, settings)
            entries = comparing.compare()
            archive.publish()
        run = comparing.run
        say_findings(distinct(archive.history.warnings), indent="")
        say(f"Run {run.run_id} of {when(run.started)}, against {_baseline_names(entries, settings.baseline)}")
        say_comparisons(entries)
        if not self.check_mode:
            say(f"Report: {shown(run.folder / PAGE)}")
        failures = [(entry, item) for entry in entries for item in errors(entry["findings"])]
        failures.sort(key=lambda failure: failure[1]["code"] != "regression")
        summary = {
            "run_id": run.run_id,
            "verdict": verdict_of(entries),
            "counts": dict(Counter(entry["verdict"] for entry in entries)),
        }
        named = [f"{entry['host']} {entry['job']}: {item['message']}" for entry, item in failures[:_FAILURES_NAMED]]
        return {
            "changed": False,
            "ok": not failures,
            "msg": " ".join(named),
            "ansible_stats": {"data": {"nsight_comparison": summary}, "per_host": False},
        }


def _baseline_names(entries: list[Json], typed: str) -> str:
    run_ids = {run_id for entry in entries for run_id in entry["baseline_runs"]}
    return f"{typed} ({min(run_ids)})" if len(run_ids) == 1 and typed not in run_ids else typed
