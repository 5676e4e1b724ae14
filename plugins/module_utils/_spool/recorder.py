# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes a result's manifest, which is what makes the result exist."""

import contextlib
import itertools
import os
from typing import Dict, List, Optional

from .. import _clock
from .._files import MANIFEST, MIB, files_under, free_bytes, make_folder, sha256_of, sync_tree, write_json
from .._records.board import BoardFacts
from .._records.finding import Finding, finding
from .._records.job import Job, Order
from .._records.manifest import Manifest, new_manifest, read_manifest, set_findings
from .batch import Batch
from .hiding import hide_secrets


def checksums(folder: str, known: Optional[Dict[str, str]] = None) -> Dict[str, str]:
    names = (os.path.relpath(path, folder) for path in files_under(folder))
    return {
        name: (known or {}).get(name) or sha256_of(os.path.join(folder, name)) for name in names if name != MANIFEST
    }


class BatchRecorder:
    """A batch's progress, as the holder of its lock records it."""

    def __init__(self, batch: Batch, order: Order, board: BoardFacts) -> None:
        self.batch = batch
        self.order = order
        self.board = board
        self.progress = batch.progress()
        # The record may be damaged, or a step behind.
        self.progress["results"] += [name for name in batch.finished_results() if name not in self.progress["results"]]

    def save(self) -> None:
        try:
            self.batch.save(self.progress)
        except OSError:
            self.batch.free_reserve()
            self.batch.save(self.progress)

    def free_reserve_if_full(self) -> None:
        if free_bytes(self.batch.folder) < MIB:
            self.batch.free_reserve()

    def announce(self, event: str) -> None:
        self.progress["events"].append(event)
        with contextlib.suppress(OSError):
            self.save()

    def remark(self, job: Job, item: Finding) -> None:
        self.progress["remarks"].setdefault(job["name"], []).append(item)
        self.save()

    def repeats_done(self, job: Job) -> int:
        names = (name.partition("/") for name in self.progress["results"])
        return max((int(repeat) for name, _, repeat in names if name == job["name"]), default=0)

    def next_folder(self, job: Job) -> str:
        return make_folder(os.path.join(self.batch.results, job["name"], str(self.repeats_done(job) + 1)), 0o700)

    def next_manifest(self, job: Job) -> Manifest:
        return new_manifest(self.order, job, self.board, self.batch.id, self.repeats_done(job) + 1)

    def add_result(self, job: Job, manifest: Manifest, findings: List[Finding], goes_on: bool = False) -> None:
        """If the program `goes_on`, recovery must still find it."""
        self.free_reserve_if_full()
        folder = self.next_folder(job)
        remarks = self.progress["remarks"].pop(job["name"], [])
        if "unfinished" in manifest:
            manifest["unfinished"]["findings"] += remarks
        set_findings(manifest, remarks + findings)
        manifest["finished"] = _clock.now()
        manifest["files"] = checksums(folder, manifest["files"])
        hide_secrets(manifest, job, folder)
        # A manifest must never reach the disk before the files that it vouches for.
        sync_tree(folder, levels_above=2)
        write_json(os.path.join(folder, MANIFEST), dict(manifest), 0o644)
        self.progress["results"].append(os.path.relpath(folder, self.batch.results))
        self.progress["current"] = self.progress["current"] if goes_on else None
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


def rebuild_manifest(batch: Batch, name: str, board: BoardFacts) -> Manifest:
    """For a result whose manifest is lost. Its files are kept, and it fails, since nothing says how it ended."""
    job_name, _, repeat = name.partition("/")
    order = batch.order()
    job = next((job for job in order["jobs"] if job["name"] == job_name), None) if order else None
    if order and job:
        manifest = new_manifest(order, job, board, batch.id, int(repeat))
    else:
        manifest = read_manifest({"status": "failed", "id": "{}/{}".format(batch.id, name), "job": job_name})
    for sibling in itertools.islice(filter(None, map(batch.manifest, batch.finished_results())), 1):
        manifest.update({"run_id": sibling["run_id"], "due": sibling["due"], "sequence": sibling["sequence"]})
    folder = os.path.join(batch.results, name)
    manifest["started"] = manifest["finished"] = _clock.timestamp(os.path.getmtime(folder))
    manifest["clock"], manifest["files"] = None, checksums(folder)
    remedy = "The result's files were kept. Check the board's disk, and run the job again."
    set_findings(manifest, [finding("damaged_file", "The manifest was lost on the board.", remedy=remedy)])
    # On a full disk it is made again next time.
    with contextlib.suppress(OSError):
        write_json(os.path.join(folder, MANIFEST), dict(manifest), 0o644)
    return manifest
