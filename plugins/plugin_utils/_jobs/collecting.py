# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Waits for a board's runner, and fetches each result exactly once."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import math
import shutil
import time
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ...module_utils._api import jobs as jobs_api
from ...module_utils._api import results as results_api
from ...module_utils._api.results import BatchStatus, WaitingResult
from ...module_utils._files import MANIFEST, locked, read_json, write_json
from ...module_utils._records.finding import Refusal, explain, finding
from ...module_utils._records.manifest import Manifest, read_manifest
from ...module_utils._tools.registry import reader_of
from .._config.boards import BoardSettings, OutputSettings
from .._config.jobs import WaitSettings
from .._remote.board import Unreachable
from .._remote.download import Download
from .._remote.work import BoardWork
from .._runs.layout import folder_name, make_private, result_folder, scheduled_run_id
from .._runs.measures import figures_of
from .._runs.result import Repeat, read_repeat
from .._task_result import FetchedJob

_INCOMING = ".incoming"
_RECONNECT_S = 30
_STILL_THERE = "The job goes on without the connection. Run boardlab.nsight.collect to fetch its results."


class Collector:
    def __init__(self, work: BoardWork, given: Mapping[str, Any]) -> None:
        self._work = work
        self._given = given
        self._paths = BoardSettings(given).paths()
        self._results_dir = OutputSettings(given).results_dir

    def fetch_started(self, batch: str) -> None:
        status = self._fetch_results({batch: 0})
        if not status["results"] and not status["findings"]:
            remedy = "Look in the results folder of whoever ran boardlab.nsight.collect meanwhile."
            message = "The results were no longer on the board."
            self._work.result.findings.append(finding("no_report", message, remedy=remedy))

    def fetch_everything(self) -> None:
        """Also says which runs did not happen."""
        work, result = self._work, self._work.result
        if work.check_mode:
            waiting = work.board.call(results_api.count_waiting, paths=self._paths)
            result.changed = bool(waiting)
            result.lines.append(f"would collect {waiting} result(s)")
        else:
            if self._fetch_results(None, WaitSettings(self._given).wait)["running"]:
                remedy = "Collect again later, or raise nsight_wait."
                result.findings.append(finding("board_busy", "A job still runs.", severity="warning", remedy=remedy))
            if not result.jobs:
                result.lines.append("nothing was collected")
        result.findings += work.board.call(jobs_api.take_notices, paths=self._paths, check_mode=work.check_mode)

    def _fetch_results(self, batches: dict[str, int] | None, wait_s: float = math.inf) -> BatchStatus:
        """Wait for the given batches and fetch their results. With None: those that run now, and all results."""
        everything = batches is None
        status = self._await(batches, everything, wait_s)
        while True:
            self._work.result.findings += status["findings"]
            verified = self._fetch_all(status)
            if not (status["more"] and verified):
                return status
            again = None if batches is None else dict.fromkeys(batches, 0)
            status = self._work.board.call(
                results_api.wait, paths=self._paths, seen=again, everything=everything, patience_s=0
            )

    def _await(self, seen: dict[str, int] | None, everything: bool, wait_s: float) -> BatchStatus:
        began = time.monotonic()
        # A board that never answered is off. One that did may only have dropped out.
        answered_at = -math.inf if seen is None else began
        while True:
            patience = max(0.0, min(60.0, began + wait_s - time.monotonic()))
            try:
                status = self._work.board.call(
                    results_api.wait, paths=self._paths, seen=seen, everything=everything, patience_s=patience
                )
            except Unreachable as error:
                answered_at = self._ride_out(error, answered_at)
                continue
            answered_at = math.inf
            for event in status["events"]:
                self._work.progress.tell(event)
            if not status["running"] or not patience:
                return status
            if not status["events"]:
                self._work.progress.tell(f"still running after {time.monotonic() - began:.0f} s")
            seen = status["running"]

    def _ride_out(self, error: Unreachable, since: float) -> float:
        """Pause before another try, and return when the outage began; or give up."""
        since = min(since, time.monotonic())
        if since == -math.inf:
            raise error
        if time.monotonic() - since > _RECONNECT_S:
            raise error.with_remedy(_STILL_THERE)
        self._work.progress.tell("the connection was lost; trying again")
        time.sleep(3)
        return since

    def _fetch_all(self, status: BatchStatus) -> list[str]:
        verified = []
        try:
            for waiting in status["results"]:
                try:
                    self._fetch(waiting)
                    verified.append(waiting["manifest"]["id"])
                except Unreachable as error:
                    remedy = "Run boardlab.nsight.collect, which goes on where the copy stopped."
                    raise error.with_remedy(remedy) from None
                except (Refusal, OSError) as error:
                    self._work.result.findings += explain(error)
        finally:
            with contextlib.suppress(OSError):
                (self._results_dir / _INCOMING / folder_name(self._work.host)).rmdir()
        if verified or status["finished"]:
            self._work.result.changed = True
            self._work.board.call(
                results_api.release, paths=self._paths, result_ids=verified, finished=status["finished"]
            )
        return verified

    def _fetch(self, waiting: WaitingResult) -> None:
        manifest = read_manifest(waiting["manifest"])
        run_id = manifest["run_id"] or scheduled_run_id(manifest["due"] or "")
        job_folder = result_folder(self._results_dir, run_id, self._work.host, manifest["job"], 1).parent
        with locked(str(job_folder)):
            folder = _place(job_folder, manifest["id"])
            if not folder.exists():
                incoming = self._download(waiting, manifest)
                manifest["host"], manifest["run_id"], manifest["repeat"] = self._work.host, run_id, int(folder.name)
                if "unfinished" in manifest:
                    from .finishing import finish_here

                    self._work.progress.tell(f"reading the report of {manifest['job']} on the controller")
                    finish_here(incoming, manifest, self._given)
                write_json(str(incoming / MANIFEST), dict(manifest))
                incoming.rename(folder)
        self._note(run_id, read_repeat(folder), manifest)

    def _note(self, run_id: str, repeat: Repeat, offered: Manifest) -> None:
        result, name, status = self._work.result, offered["job"], repeat.manifest["status"]
        job: FetchedJob = {
            "name": name,
            "repeat": repeat.number,
            "status": status,
            "folder": str(repeat.folder),
            "report": reader_of(offered["tool"]["name"]).report_in(str(repeat.folder)),
            "figures": figures_of(repeat),
            "findings": repeat.manifest["findings"],
        }
        result.jobs = [*(result.jobs or []), job]
        result.details["results"].append({"run_id": run_id, "job": name, "repeat": repeat.number, "status": status})

    def _download(self, waiting: WaitingResult, manifest: Manifest) -> Path:
        digest = hashlib.sha256(manifest["id"].encode()).hexdigest()[:16]
        incoming = self._results_dir / _INCOMING / folder_name(self._work.host) / digest
        for folder in (incoming.parent.parent, incoming.parent, incoming):
            make_private(folder)
        needed = sum(waiting["sizes"].values()) - sum(path.stat().st_size for path in incoming.rglob("*"))
        if needed > shutil.disk_usage(incoming).free:
            raise Refusal(finding("disk_space", f"{self._results_dir} has no room for {manifest['job']}."))
        for name, sha256 in manifest["files"].items():
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise Refusal(finding("damaged_file", f"{waiting['folder']} lists a file outside itself."))
            source = f"{waiting['folder']}/{name}"
            download = Download(self._work.board, self._paths, source, incoming / name, waiting["sizes"][name], sha256)
            download.run(waiting["inline"].get(name), self._work.progress.meter(f"fetching {name}"))
        return incoming


def _place(job_folder: Path, result_id: str) -> Path:
    """The folder of the first free repeat number, or the one that holds this result already."""
    for repeat in itertools.count(1):
        folder = job_folder / str(repeat)
        if not folder.exists():
            break
        with contextlib.suppress(Refusal):
            if (read_json(str(folder / MANIFEST)) or {}).get("id") == result_id:
                break
    return folder
