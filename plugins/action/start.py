# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Uploads a board's jobs and starts its runner, without waiting for it."""

from __future__ import annotations

from ..module_utils._findings.model import Refusal, as_warnings, finding
from ..module_utils._runner import starting
from ..plugin_utils._jobs.sending import JobAction
from ..plugin_utils._python_support import check_python
from ..plugin_utils._settings.jobs import JobSettings


class ActionModule(JobAction):
    def work(self) -> None:
        settings = JobSettings(self.given)
        # Until there is something to run, a mistake leaves no run behind.
        self.outcome["idle"] = True
        jobs = self.chosen_jobs(settings)
        self.refuse_unknown_names(settings)
        if not jobs:
            self._refuse_empty_play(settings)
            return
        self.outcome["idle"] = False
        runs = sum(job["repeat"] for job in jobs)
        paths, policy, run_id = settings.paths(), settings.policy(), str(self.task_vars["nsight_run"]["run_id"])
        if self.check_mode:
            self.lines.append(f"would make {runs} run(s): {', '.join(job['name'] for job in jobs)}")
            self.changed = True
            return
        started = self.with_uploads(
            settings, lambda: self.board.call(starting.start, paths=paths, jobs=jobs, policy=policy, run_id=run_id)
        )
        self.changed = True
        self.outcome["batch"] = started["batch"]
        self.findings += started["findings"]
        self.findings += as_warnings(check_python(started["python"]))
        self.tell(f"started {runs} run(s)")

    def _refuse_empty_play(self, settings: JobSettings) -> None:
        """One board may have nothing to do, but not all."""
        only = set(settings.only)
        if not any(
            names & only if only else names for names in self.job_names_of(self.task_vars["ansible_play_hosts_all"])
        ):
            raise Refusal(finding("no_job", "No board of this play has a job to run."))
