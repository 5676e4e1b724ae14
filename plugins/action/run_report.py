# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records the results that profile or collect brought home, and prints the closing lines."""

from __future__ import annotations

import json

from ..module_utils._findings.model import distinct
from ..module_utils._typing import Json
from ..plugin_utils._actions import ReportAction
from ..plugin_utils._results.archive import open_archive
from ..plugin_utils._results.closing import say_results
from ..plugin_utils._results.record import Run
from ..plugin_utils._results.runs import PAGE, SCHEDULED, discard_if_empty, make_private
from ..plugin_utils._results.wording import amount
from ..plugin_utils._settings.results import RetentionSettings
from ..plugin_utils._terminal import say, say_findings, shown

_PAGES_NAMED = 3


class ActionModule(ReportAction):
    def result(self) -> Json:
        self.say_outcomes()
        if self.check_mode:
            return {"changed": False}
        settings = RetentionSettings(self.given)
        # Through JSON, to be rid of Ansible's wrapper types.
        outcomes = json.loads(json.dumps(self.outcomes))
        opened = next(iter(outcomes.values())).get("run_id", "")
        self.boards = _taking_part(outcomes)
        self.brought = {(item["run_id"], host, item["job"]) for host in self.boards for item in self._results(host)}
        if opened and not self.boards:
            discard_if_empty(settings.results_dir, opened)
            opened = ""
        run_ids = sorted({run_id for run_id, _, _ in self.brought} | {opened} - {""})
        if not run_ids:
            return {"changed": False}
        runs = self._record(settings, run_ids, opened)
        main = next((run for run in runs if run.run_id == opened), runs[-1])
        summary = self._summary(main)
        return {"changed": False, "ansible_stats": {"data": {"nsight_summary": summary}, "per_host": False}}

    def _results(self, host: str) -> list[Json]:
        return list(self.boards[host].get("results", []))

    def _record(self, settings: RetentionSettings, run_ids: list[str], opened: str) -> list[Run]:
        keep = settings.keep_reports
        make_private(settings.results_dir)
        nights = [run_id for run_id in run_ids if run_id.endswith(SCHEDULED)]
        # What went wrong with a board belongs to the run that this play opened, or else to the last night.
        current = opened or max(nights, default="")
        with open_archive(settings.results_dir, filling=run_ids) as archive:
            runs = []
            for run_id in run_ids:
                make_private(settings.results_dir / run_id)
                run = Run.read(settings.results_dir / run_id)
                self._merge_outcomes(run, run_id == current, run_id == opened)
                archive.record(run)
                runs.append(run)
            runs.sort(key=lambda run: run.started)
            say_results(runs, self.brought)
            freed = archive.drop_old_reports(keep)
            archive.publish()
        say_findings(distinct(archive.history.warnings), indent="")
        if freed:
            say(f"Deleted {amount(freed, 'B')} of old raw reports, as nsight_keep_reports asks.")
        for run in runs[-_PAGES_NAMED:]:
            say(f"Report: {shown(run.folder / PAGE)}")
        if len(runs) > _PAGES_NAMED:
            say(f"All runs: {shown(settings.results_dir / 'index.html')}")
        return runs

    def _merge_outcomes(self, run: Run, current: bool, opened: bool) -> None:
        """Touch only this play's boards, since another slice may own the rest."""
        senders = {host for run_id, host, _ in self.brought if run_id == run.run_id}
        complete = {result.host for result in run.results} - senders
        for host, outcome in self.boards.items():
            expected = host in senders or (outcome["findings"] and host not in complete)
            if opened or (current and expected):
                run.hosts[host] = outcome["findings"]
            elif host in senders:
                run.hosts[host] = []
        # A verdict on other results than the run now holds would mislead.
        run.comparisons = {pair: item for pair, item in run.comparisons.items() if pair[0] not in senders}

    def _summary(self, run: Run) -> Json:
        """Of the whole run so far. Its size does not grow with the fleet, since AWX stores it with the job."""
        return {
            "run_id": run.run_id,
            "status": run.status,
            "boards": len(run.hosts),
            "failed_boards": len({*run.failed_hosts, *(result.host for result in run.results if not result.ok)}),
            "results": len(run.results),
            "failed_results": sum(not result.ok for result in run.results),
            "report": str(run.folder / PAGE),
        }


def _taking_part(outcomes: Json) -> Json:
    """A board whose jobs could not be read has failed in the run, unless no board got as far as a run."""
    if all(outcome.get("idle") for outcome in outcomes.values()):
        return {}
    return {host: outcome for host, outcome in outcomes.items() if not (outcome.get("idle") and outcome["ok"])}
