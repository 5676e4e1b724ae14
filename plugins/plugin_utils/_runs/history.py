# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""history.json: a digest of every run.json, so that nothing has to read them all. It is a cache."""

from __future__ import annotations

import os
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from pathlib import Path

from ...module_utils._files import write_json
from ...module_utils._records.finding import Finding, Refusal, finding
from ...module_utils._secrets.known import Secrets
from ...module_utils._typing import Json
from .._config.run_ids import is_run_id
from .._task_result import explain_here
from .layout import INSPECTED, RECORD, timestamp
from .result import Pair, read_checked
from .tracked import read_tracked

HISTORY = "history.json"

_REBUILD = "Delete the file. The next profile or collect rebuilds it from the run's manifests."


class History:
    """The runs of a results folder. A run.json is read only if it changed since the cache was saved."""

    def __init__(self, results_dir: Path) -> None:
        self.results_dir = results_dir
        self.warnings: list[Finding] = []
        # Folders with no finished run.json: a play is filling them, or was interrupted, or they are not ours.
        self.unrecorded: list[Path] = []
        self._entries: dict[str, Json] = {}
        self._writable = True
        cached = self._read_cache()
        for name in _folder_names(results_dir):
            self.refresh(name, cached.get(name))

    @property
    def runs(self) -> list[Json]:
        """The oldest first. One that a board's wrong clock put in the future counts as the oldest."""
        horizon = timestamp(datetime.now(timezone.utc) + timedelta(days=1))
        return sorted(self._entries.values(), key=lambda run: (run["started"] < horizon, run["started"], run["run_id"]))

    def by_pair(self) -> dict[Pair, list[tuple[Json, Json]]]:
        """For each board and job, its runs and their digests of it, the oldest first."""
        series = defaultdict(list)
        for run in self.runs:
            for digest in run["results"]:
                series[digest["host"], digest["job"]].append((run, digest))
        return dict(series)

    def refresh(self, run_id: str, cached: Json | None = None) -> None:
        folder = self.results_dir / run_id
        try:
            stamp = _stamp(folder / RECORD)
            fresh = cached and cached["stamp"] == stamp
            entry = cached if fresh else read_checked(folder / RECORD, _recorded_entry)
        except (Refusal, OSError) as error:
            self.warn(error)
            return
        if entry and is_run_id(run_id):
            self._entries[run_id] = {**entry, "run_id": run_id, "stamp": stamp}
        else:
            self.unrecorded.append(folder)

    def warn(self, error: Exception) -> None:
        for item in explain_here(error):
            rebuildable = item["code"] == "damaged_file" and RECORD in item["message"]
            self.warnings.append({**item, "severity": "warning", "remedy": _REBUILD if rebuildable else item["remedy"]})

    def save(self) -> None:
        if self._writable:
            write_json(str(self.results_dir / HISTORY), {"runs": self.runs})

    def _read_cache(self) -> dict[str, Json]:
        try:
            return read_checked(self.results_dir / HISTORY, _cache_shape) or {}
        except Refusal as error:
            if error.findings[0]["code"] == "newer_format":
                self._writable = False
                self.warn(error)
            return {}


def not_a_run(folder: Path) -> Finding:
    return finding("foreign_folder", f"{folder} is not a run.")


def _folder_names(results_dir: Path) -> list[str]:
    if not results_dir.is_dir():
        return []
    with os.scandir(results_dir) as entries:
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return sorted(name for name in folders if not name.startswith(".") and name not in (INSPECTED, "lost+found"))


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}"


def _cache_shape(cache: Json) -> Json:
    return {run["run_id"]: {**_entry_shape(run), "stamp": run["stamp"]} for run in cache["runs"]}


def _recorded_entry(record: Json) -> Json:
    return _entry_shape(record) if "results" in record else {}


def _entry_shape(record: Json) -> Json:
    return {
        "started": str(record["started"]),
        "labels": Secrets().mask_labels(record["labels"]),
        "status": str(record["status"]),
        "verdict": record["verdict"] and str(record["verdict"]),
        "results": [_digest_shape(digest) for digest in record["results"]],
    }


def _digest_shape(digest: Json) -> Json:
    figure = digest["headline"]
    return {
        **{key: str(digest[key]) for key in ("host", "job", "job_name", "status")},
        "verdict": digest["verdict"] and str(digest["verdict"]),
        "good_repeats": int(digest["good_repeats"]),
        "headline": figure
        and {"label": str(figure["label"]), "unit": str(figure["unit"]), "value": figure["value"] + 0},
        "figures": read_tracked(digest),
        "conditions": str(digest.get("conditions") or ""),
        "raw_reports": bool(digest["raw_reports"]),
    }
