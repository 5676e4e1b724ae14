# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes a result's manifest, which is what makes the result exist."""

import contextlib
import os
from typing import Dict, List

from .. import _clock
from .._files import MANIFEST, MIB, files_under, free_bytes, sha256_of, write_json
from .._records.board import BoardFacts
from .._records.finding import Finding
from .._records.job import Job, Order
from .._records.manifest import Manifest, new_manifest, set_findings
from .spool import Batch, make_folder


def checksums(folder: str) -> Dict[str, str]:
    names = (os.path.relpath(path, folder) for path in files_under(folder))
    return {name: sha256_of(os.path.join(folder, name)) for name in names if name != MANIFEST}


class BatchRecorder:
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

    def next_manifest(self, job: Job) -> Manifest:
        return new_manifest(self.order, job, self.board, self.batch.id, self.repeats_done(job) + 1)

    def add_result(self, job: Job, manifest: Manifest, findings: List[Finding]) -> None:
        if free_bytes(self.batch.folder) < MIB:
            self.batch.free_reserve()
        folder = self.next_folder(job)
        set_findings(manifest, findings)
        manifest["finished"] = _clock.now()
        manifest["files"] = checksums(folder)
        write_json(os.path.join(folder, MANIFEST), dict(manifest), 0o644)
        self.progress["results"].append(os.path.relpath(folder, self.batch.results))
        self.progress["current"] = None
        self.save()

    def close_job(self, job: Job, findings: List[Finding]) -> None:
        """End a job. Findings that cut it short become its next result."""
        if findings:
            self.add_result(job, self.next_manifest(job), findings)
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
