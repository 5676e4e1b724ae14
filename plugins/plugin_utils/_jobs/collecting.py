# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What `profile` and `collect` share: waiting for a board's runner, and bringing each result home exactly once."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import math
import shutil
import time
from pathlib import Path, PurePosixPath

from ...module_utils._files import MANIFEST, locked, read_json, write_json
from ...module_utils._findings.model import Finding, Refusal, errors, explain, finding
from ...module_utils._runner import handover
from ...module_utils._typing import Json
from .._actions import BoardAction
from .._remote.board import Unreachable
from .._remote.download import Download
from .._results.runs import folder_name, make_private, result_folder, scheduled_run_id
from .._settings.boards import BoardSettings, OutputSettings

_INCOMING = ".incoming"
_RECONNECT_S = 30
_STILL_THERE = "The job goes on without the connection. Run boardlab.nsight.collect to bring its results home."


class CollectAction(BoardAction):
    def result(self) -> Json:
        self._failed_results: list[Finding] = []
        self.results: list[Json] = []
        return {**super().result(), "results": self.results}

    def failures(self) -> list[Finding]:
        return super().failures() + self._failed_results

    def bring_home(self, batches: dict[str, int] | None, wait_s: float = math.inf) -> handover.Standing:
        """Wait for the given batches and fetch their results. With None: those that run now, and all results."""
        self._paths = BoardSettings(self.given).paths()
        self._results_dir = OutputSettings(self.given).results_dir
        everything = batches is None
        standing = self._await(batches, everything, wait_s)
        while True:
            self.findings += standing["findings"]
            verified = self._fetch_all(standing)
            if not (standing["more"] and verified):
                return standing
            again = None if batches is None else dict.fromkeys(batches, 0)
            standing = self.board.call(
                handover.wait, paths=self._paths, seen=again, everything=everything, patience_s=0
            )

    def _await(self, seen: dict[str, int] | None, everything: bool, wait_s: float) -> handover.Standing:
        began = time.monotonic()
        # A board that never answered is off. One that did may only have dropped out.
        answered_at = -math.inf if seen is None else began
        while True:
            patience = max(0.0, min(60.0, began + wait_s - time.monotonic()))
            try:
                standing = self.board.call(
                    handover.wait, paths=self._paths, seen=seen, everything=everything, patience_s=patience
                )
            except Unreachable as error:
                answered_at = self._ride_out(error, answered_at)
                continue
            answered_at = math.inf
            for event in standing["events"]:
                self.tell(event)
            if not standing["running"] or not patience:
                return standing
            if not standing["events"]:
                self.tell(f"still running after {time.monotonic() - began:.0f} s")
            seen = standing["running"]

    def _ride_out(self, error: Unreachable, since: float) -> float:
        """Pause before another try, and return when the outage began; or give up."""
        since = min(since, time.monotonic())
        if since == -math.inf:
            raise error
        if time.monotonic() - since > _RECONNECT_S:
            raise error.with_remedy(_STILL_THERE)
        self.tell("the connection was lost; trying again")
        time.sleep(3)
        return since

    def _fetch_all(self, standing: handover.Standing) -> list[str]:
        verified = []
        try:
            for offer in standing["offers"]:
                try:
                    self._fetch(offer)
                    verified.append(offer["manifest"]["id"])
                except Unreachable as error:
                    remedy = "Run boardlab.nsight.collect, which goes on where the copy stopped."
                    raise error.with_remedy(remedy) from None
                except (Refusal, OSError) as error:
                    self.findings += explain(error)
        finally:
            with contextlib.suppress(OSError):
                (self._results_dir / _INCOMING / folder_name(self.host)).rmdir()
        if verified or standing["finished"]:
            self.changed = True
            self.board.call(handover.release, paths=self._paths, result_ids=verified, finished=standing["finished"])
        return verified

    def _fetch(self, offer: handover.Offer) -> None:
        manifest = offer["manifest"]
        run_id = manifest["run_id"] or scheduled_run_id(manifest["due"])
        job_folder = result_folder(self._results_dir, run_id, self.host, manifest["job"], 1).parent
        with locked(str(job_folder)):
            folder, stored = _place(job_folder, manifest["id"])
            if stored is None:
                incoming = self._download(offer)
                stored = {**manifest, "host": self.host, "run_id": run_id, "repeat": int(folder.name)}
                if "unfinished" in stored:
                    from .finishing import finish_here  # It brings in all that fetches builds.

                    self.tell(f"reading the report of {manifest['job']} on the controller")
                    stored = finish_here(incoming, stored, self.given)
                write_json(str(incoming / MANIFEST), stored)
                incoming.rename(folder)
        self.results.append({key: stored[key] for key in ("run_id", "job", "repeat", "status")})
        for item in errors(stored["findings"]):
            self._failed_results.append({**item, "message": f"{stored['job']}: {item['message']}"})

    def _download(self, offer: handover.Offer) -> Path:
        digest = hashlib.sha256(offer["manifest"]["id"].encode()).hexdigest()[:16]
        incoming = self._results_dir / _INCOMING / folder_name(self.host) / digest
        for folder in (incoming.parent.parent, incoming.parent, incoming):
            make_private(folder)
        needed = sum(offer["sizes"].values()) - sum(path.stat().st_size for path in incoming.rglob("*"))
        if needed > shutil.disk_usage(incoming).free:
            raise Refusal(finding("disk_space", f"{self._results_dir} has no room for {offer['manifest']['job']}."))
        for name, sha256 in offer["manifest"]["files"].items():
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise Refusal(finding("damaged_file", f"{offer['folder']} lists a file outside itself."))
            source = f"{offer['folder']}/{name}"
            download = Download(self.board, self._paths, source, incoming / name, offer["sizes"][name], sha256)
            download.run(offer["inline"].get(name), self.progress(f"fetching {name}"))
        return incoming


def _place(job_folder: Path, result_id: str) -> tuple[Path, Json | None]:
    """The first free repeat number; or the result's folder and manifest, if it came home before."""
    for repeat in itertools.count(1):
        folder = job_folder / str(repeat)
        if not folder.exists():
            break
        with contextlib.suppress(Refusal):
            stored = read_json(str(folder / MANIFEST))
            if stored and stored.get("id") == result_id:
                return folder, stored
    return folder, None
