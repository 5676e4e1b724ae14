# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes a result's manifest, which is what makes the result exist."""

import contextlib
import os
from typing import List

from .._board.identity import BoardFacts
from .._files import MANIFEST, MIB, files_under, free_bytes, sha256_of, write_json
from .._findings.model import Finding, distinct, errors
from .._typing import Json
from . import clock
from .job import Job, Order
from .spool import Batch, make_folder


def checksums(folder: str) -> Json:
    names = (os.path.relpath(path, folder) for path in files_under(folder))
    return {name: sha256_of(os.path.join(folder, name)) for name in names if name != MANIFEST}


def verdict(findings: List[Finding]) -> Json:
    return {"status": "failed" if errors(findings) else "ok", "findings": distinct(findings)}


class Ledger:
    """A batch's progress, as the holder of its lock records it."""

    def __init__(self, batch: Batch, order: Order, board: BoardFacts) -> None:
        self.batch = batch
        self.order = order
        self.board = board
        self.progress = batch.progress()

    def save(self) -> None:
        try:
            self.batch.save(self.progress)
        except OSError:
            self.batch.free_reserve()
            self.batch.save(self.progress)

    def announce(self, event: str) -> None:
        self.progress["events"].append(event)
        with contextlib.suppress(OSError):
            self.save()

    def repeats_done(self, job: Job) -> int:
        return sum(name.partition("/")[0] == job["name"] for name in self.progress["results"])

    def next_folder(self, job: Job) -> str:
        return make_folder(os.path.join(self.batch.results, job["name"], str(self.repeats_done(job) + 1)), 0o700)

    def add_result(self, job: Job, findings: List[Finding], details: Json) -> None:
        if free_bytes(self.batch.folder) < MIB:
            self.batch.free_reserve()
        folder = self.next_folder(job)
        name = os.path.relpath(folder, self.batch.results)
        install = self.order["installs"].get(job["tool"])
        manifest = {
            **verdict(findings),
            "id": "{}/{}".format(self.batch.id, name),
            "job": job["name"],
            "job_name": job["job_name"],
            "matrix": job["matrix"],
            "repeat": self.repeats_done(job) + 1,
            "run_id": self.order["run_id"],
            "due": self.order["due"],
            "trigger": self.order["trigger"],
            "labels": self.order["policy"]["labels"],
            "tool": {"name": job["tool"], "version": install["version"] if install else None},
            "board": self.board,
            "command": job["command"],
            "gate": job["gate"],
            "started": clock.now(),
            "finished": clock.now(),
            **dict.fromkeys(("profiler_command", "duration_s", "exit_status", "viewer")),
            "conditions": dict.fromkeys(("power_mode", "clocks_locked", "clocks", "temperatures_c")),
            **details,
            "files": checksums(folder),
        }
        write_json(os.path.join(folder, MANIFEST), manifest, 0o644)
        self.progress["results"].append(name)
        self.progress["current"] = None
        self.save()

    def close_job(self, job: Job, findings: List[Finding]) -> None:
        """End a job. Findings that cut it short become its next result."""
        if findings:
            self.add_result(job, findings, {})
        self.progress["closed_jobs"].append(job["name"])
        self.save()

    def close(self, findings: List[Finding]) -> None:
        """End the batch. The findings are why any job that is still open did not run to its end."""
        for job in self.order["jobs"]:
            if job["name"] not in self.progress["closed_jobs"]:
                self.close_job(job, findings if self.repeats_done(job) < job["repeat"] else [])
        self.batch.free_reserve()
        self.progress["done"] = True
        self.save()
