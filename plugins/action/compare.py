# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges a run against its baseline."""

from __future__ import annotations

from collections import Counter

from ..module_utils._records.finding import Finding, distinct
from ..plugin_utils._ansible.inventory import InventoryBoards
from ..plugin_utils._ansible.task import ControllerTask
from ..plugin_utils._config.builds import CacheSettings
from ..plugin_utils._config.results import CompareSettings
from ..plugin_utils._config.tasks import HostsSettings, LaterSettings, OnceSettings
from ..plugin_utils._gate.candidate import choose_candidate
from ..plugin_utils._gate.digests import describe
from ..plugin_utils._gate.judging import Comparing
from ..plugin_utils._gate.reanalysis import Reanalysis
from ..plugin_utils._pages.publishing import publish
from ..plugin_utils._pages.terminal.results import say_comparisons
from ..plugin_utils._runs.comparison import Comparison, verdict_of
from ..plugin_utils._runs.layout import PAGE
from ..plugin_utils._runs.play_runs import CommandRuns, PlayRuns
from ..plugin_utils._runs.results_folder import open_results_folder
from ..plugin_utils._runs.wording import when
from ..plugin_utils._task_result import Details
from ..plugin_utils._terminal import ProgressLog, shown


class ActionModule(ControllerTask):
    groups = (CompareSettings, CacheSettings, HostsSettings, OnceSettings, LaterSettings)

    def work(self) -> None:
        boards = InventoryBoards(self)
        settings = CompareSettings(boards.shared_variables())
        with open_results_folder(settings.results_dir, describe, read_only=self.check_mode) as results_folder:
            made = CommandRuns(self.command_memory, settings.results_dir).made()
            run, notes = choose_candidate(results_folder, settings.candidate, made)
            if run.run_id in PlayRuns(self.memory, settings.results_dir).opened():
                boards.awaited = set(self.task_vars["ansible_play_hosts"]) - set(run.hosts)
            reanalysis = Reanalysis(results_folder, CacheSettings(self.given).cache_dir, ProgressLog(self.terminal.say))
            comparisons = Comparing(results_folder, boards, settings, run, reanalysis).compare()
            publish(results_folder)
        self.terminal.secrets.update(run.secrets)
        self.terminal.say_findings(distinct(results_folder.history.warnings + notes), indent="")
        baselines = _baseline_names(comparisons, settings.baseline)
        self.terminal.say(f"Run {run.run_id} of {when(run.started)}, against {baselines}")
        say_comparisons(self.terminal, comparisons)
        if not self.check_mode:
            self.terminal.say(f"Report: {shown(run.folder / PAGE)}")
        self._note(run.run_id, comparisons)
        self.result.findings += notes

    def _note(self, run_id: str, comparisons: list[Comparison]) -> None:
        findings: list[Finding] = [
            {**item, "message": f"{entry['host']} {entry['job']}: {item['message']}"}
            for entry in comparisons
            for item in entry["findings"]
        ]
        self.result.findings += sorted(findings, key=lambda item: item["code"] != "regression")
        counts: dict[str, int] = dict(Counter(entry["verdict"] for entry in comparisons))
        summary: Details = {"run_id": run_id, "verdict": verdict_of(comparisons), "counts": counts}
        self.result.details |= {
            **summary,
            "comparisons": [{key: value for key, value in entry.items() if key != "findings"} for entry in comparisons],
            "ansible_stats": {"data": {"nsight_comparison": summary}, "per_host": False},
        }


def _baseline_names(comparisons: list[Comparison], typed: str) -> str:
    run_ids = {run_id for entry in comparisons if not entry["versus"] for run_id in entry["baseline_runs"]}
    earlier = f"{typed} ({min(run_ids)})" if len(run_ids) == 1 and typed not in run_ids else typed
    names = (f"{versus['axis']} {versus['first']}" if (versus := entry["versus"]) else earlier for entry in comparisons)
    return " and ".join(dict.fromkeys(names))
