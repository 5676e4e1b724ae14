# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Makes a board's timers match the jobs that have a schedule."""

from __future__ import annotations

from ..module_utils._findings.model import Refusal, finding
from ..module_utils._runner import timers
from ..plugin_utils._jobs.sending import JobAction
from ..plugin_utils._settings.jobs import ScheduleSettings


class ActionModule(JobAction):
    def work(self) -> None:
        settings = ScheduleSettings(self.given)
        jobs = self.chosen_jobs(settings, scheduled_only=True)
        self.refuse_unknown_names(settings)
        if not any(self.job_names_of([self.host, *self.task_vars["groups"]["all"]])):
            # A forgotten -e @jobs.yml looks like this, and must not take every timer away.
            remedy = "Define nsight_jobs. To drop every timer, leave the jobs and take their schedule away."
            raise Refusal(finding("no_job", "No board has any job.", remedy=remedy))
        answer = self.with_uploads(
            settings,
            lambda: self.board.call(
                timers.reconcile,
                paths=settings.paths(),
                jobs=jobs,
                policy=settings.policy(),
                timezone=settings.timezone,
                only=settings.only,
                check_mode=self.check_mode,
            ),
        )
        self.findings += answer["findings"]
        self.lines += [self._line(change) for change in answer["changes"]] or ["no job has a schedule"]
        changes = [change for change in answer["changes"] if change["action"] != "unchanged"]
        self.changed = bool(changes)
        if self._task.diff:
            self.outcome["diff"] = [
                {
                    "before": item["before"],
                    "after": item["after"],
                    "before_header": item["job"],
                    "after_header": item["job"],
                }
                for item in changes
            ]

    def _line(self, change: timers.Change) -> str:
        action = f"would be {change['action']}" if self.check_mode else change["action"]
        return f"timer of {change['job']} {action}" + (f", next at {change['next']}" if change["next"] else "")
