# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What `profile` and `schedule` share: choosing a board's jobs, and getting their files there."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ansible.errors import AnsibleError

from ...module_utils._findings.model import Refusal, finding
from ...module_utils._runner.job import Job
from ...module_utils._runner.uploads import Shortfall
from .._actions import BoardAction
from .._settings import coerce
from .._settings.boards import OutputSettings
from .._settings.jobs import JobSettings
from .parsing import job_name, parse_jobs
from .uploads import Uploads

Answer = TypeVar("Answer", bound=Shortfall)

_ATTEMPTS = 3


class JobAction(BoardAction):
    def chosen_jobs(self, settings: JobSettings, scheduled_only: bool = False) -> list[Job]:
        self.uploads = Uploads(OutputSettings(self.given).results_dir)
        only = settings.only
        jobs = []
        for job, upload in parse_jobs(settings.jobs):
            if (not only or job["job_name"] in only) and (job["schedule"] or not scheduled_only):
                job["upload"] = self.uploads.describe(upload, f"{job['job_name']}.upload")
                jobs.append(job)
        return jobs

    def with_uploads(self, settings: JobSettings, attempt: Callable[[], Answer]) -> Answer:
        """Make a call that the board turns down while it lacks files, and send those."""
        for _ in range(_ATTEMPTS):
            answer = attempt()
            if not answer["missing"]:
                return answer
            self.tell(f"uploading {len(answer['missing'])} file(s)")
            progress = self.progress("uploading")
            self.uploads.send(self.board, settings.paths(), answer["uploads"], answer["missing"], progress)
        message = "Uploaded files keep changing on the board."
        raise Refusal(finding("file_error", message, remedy="Check for another run that uses the same job names."))

    def refuse_unknown_names(self, settings: JobSettings) -> None:
        """A name in nsight_only may be another board's job. One that no board has is a typing mistake."""
        unknown, known = set(settings.only), set()
        for names in self.job_names_of([self.host, *self.task_vars["groups"]["all"]]) if unknown else ():
            known |= names
            if unknown <= known:
                return
        for name in sorted(unknown - known):
            remedy = coerce.suggestion(name, sorted(known)) if known else None
            raise Refusal(finding("no_job", f"nsight_only names {name}, which is no board's job.", remedy=remedy))

    def job_names_of(self, hosts: Iterable[str]) -> Iterator[set[str]]:
        for host in hosts:
            # Another board's mistake is reported for that board.
            with contextlib.suppress(Refusal, AnsibleError):
                given = self.given if host == self.host else self.task_vars["hostvars"][host]
                yield {job_name(job, index) for index, job in enumerate(JobSettings(given).jobs, 1)}
