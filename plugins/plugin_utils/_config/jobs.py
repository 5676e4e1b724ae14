# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Variables about jobs, the spool and timers."""

from __future__ import annotations

import json
import re
from typing import Any

from ...module_utils._records.finding import bad_input
from ...module_utils._records.job import Policy
from . import coerce
from .boards import BoardSettings, OnlySettings, ViewerSettings
from .results import LabelSettings
from .variable import Settings, Variable


def _job_list(value: object, name: str) -> list[dict[str, Any]]:
    if isinstance(value, str):
        try:
            value = json.loads(value or "[]")
        except ValueError:
            raise bad_input(f"{name} is text, not a list.", "Put the jobs in a file, and pass -e @jobs.yml.") from None
    return [coerce.mapping(job, f"Job {index} of {name}") for index, job in enumerate(coerce.items(value), 1)]


def _timezone(value: object, name: str) -> str:
    zone = coerce.word(value, name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_+/-]*", zone):
        raise bad_input(f"{name} cannot be {zone!r}.", "Give a zone's name, such as UTC or Europe/Paris.")
    return "UTC" if zone.lower() == "utc" else zone


class WaitSettings(Settings):
    wait = Variable(
        coerce.seconds,
        3600,
        "Seconds that a job waits for a busy board, and that C(collect) waits for a running job.",
        option="wait_timeout",
    )


class JobSettings(BoardSettings, ViewerSettings, WaitSettings, OnlySettings, LabelSettings):
    jobs = Variable(_job_list, [], "The profiling jobs, as C(docs/jobs.md) describes them.")
    process_on = Variable(
        coerce.OneOf("board", "controller"),
        "board",
        "Where reports are imported, exported and summarised, C(board) or C(controller). "
        "The latter spares a small board, and needs a Linux controller.",
    )
    min_free_mb = Variable(
        coerce.whole_number,
        256,
        "MiB that the spool's disk must have free for a job to start. At half of it, a job stops.",
    )

    def policy(self) -> Policy:
        return {
            "labels": self.labels,
            "wait_s": self.wait,
            "min_free_mb": self.min_free_mb,
            "spool_max_mb": 0,
            "process_on_board": self.process_on == "board",
            "viewer_version": self.viewer_version,
        }


class ScheduleSettings(JobSettings):
    timezone = Variable(_timezone, "UTC", "The time zone of each schedule that does not name its own.")
    spool_max_mb = Variable(
        coerce.whole_number, 4096, "MiB of uncollected results at which timers skip their runs, and record that."
    )

    def policy(self) -> Policy:
        return {**super().policy(), "spool_max_mb": self.spool_max_mb}


class RemoveSettings(BoardSettings):
    discard_results = Variable(coerce.boolean, False, "Also delete results that nobody has collected.")
