# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""history.json: a digest of every run.json, so that nothing has to read them all. It is a cache."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path

from ...module_utils._files import write_json
from ...module_utils._records.finding import Finding, Refusal, finding
from ...module_utils._secrets.known import Secrets
from ...module_utils._typing import Json
from .._config.results import is_run_id
from .._task_result import controller_findings
from .comparison import Check, Verdict, fails, read_comparison
from .layout import INSPECTED, RECORD, timestamp
from .result import Pair, read_checked

HISTORY = "history.json"

_REBUILD = "Delete the file. The next profile or collect rebuilds it from the run's manifests."


class History:
    """The runs of a results folder. A run.json is read only if it changed since the cache was saved."""

    def __init__(self, results_dir: Path) -> None:
        self.results_dir = results_dir
        self.warnings: list[Finding] = []
        # Folders with no finished run.json: a play is filling them, or was interrupted, or they are not ours.
        self.unrecorded: list[Path] = []
        self.unreadable: list[Path] = []
        self._entries: dict[str, Json] = {}
        self._writable = True
        cached = self._read_cache()
        for name in _folder_names(results_dir):
            self.refresh(name, cached.get(name))

    @property
    def runs(self) -> list[Json]:
        """By when a play last joined them, the oldest first."""
        return in_order(self._entries.values(), "joined")

    def latest(self, experiments: bool = True) -> Json:
        """The run that was written last. Where all are experiments, one of them serves."""
        runs = in_order(self._entries.values(), "written")
        return next((run for run in reversed(runs) if experiments or not run["experiment"]), runs[-1])

    def by_pair(self, experiments: bool = False) -> dict[Pair, list[tuple[Json, Json]]]:
        """For each board and job, its runs and their digests of it, the oldest first."""
        series = defaultdict(list)
        for run in self.runs:
            for digest in run["results"]:
                if experiments or not digest["experiment"]:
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
            self.unreadable += [folder] * is_run_id(run_id)
            return
        if entry and is_run_id(run_id):
            self._entries[run_id] = {**entry, "run_id": run_id, "stamp": stamp}
        else:
            self.unrecorded.append(folder)

    def warn(self, error: Exception) -> None:
        for item in controller_findings(error):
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


def in_order(runs: Iterable[Json], time: str) -> list[Json]:
    """One that a board's wrong clock put in the future counts as the oldest."""
    horizon = timestamp(datetime.now(timezone.utc) + timedelta(days=1))
    return sorted(runs, key=lambda run: (run["started"] < horizon, run[time], run["started"], run["run_id"]))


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
    """What earlier releases did not record is filled in here."""
    if "results" not in record:
        return {}
    entries = {(item["host"], item["job"]): read_comparison(item) for item in record.get("comparisons", [])}
    failing = {pair for pair, entry in entries.items() if fails(entry)}
    doubted = {(host, job) for host, job in record.get("doubted", [])}
    results = []
    for digest in record["results"]:
        pair = digest["host"], digest["job"]
        checks = {check["label"]: check for check in entries[pair]["checks"]} if pair in entries else {}
        figures = [
            _recorded_figure(figure, checks) for figure in digest.get("figures") or filter(None, [digest["headline"]])
        ]
        older = {"experiment": False, "unfinished": False, "flaws": [], "conditions": "", "method": ""}
        results.append({**older, **digest, "figures": figures, "fails": pair in failing, "doubted": pair in doubted})
    older = {"joined": record["started"], "written": record["started"], "experiment": False, "unfinished": False}
    missed = [pair for pair in failing if entries[pair]["verdict"] is Verdict.MISSING]
    return _entry_shape({**older, **record, "results": results, "missed": sorted(missed)})


def _recorded_figure(figure: Json, checks: dict[str, Check]) -> Json:
    older = {"key": figure["label"], "higher_is_better": figure["label"] == "throughput", "gated": True, "own": False}
    check = checks.get(figure["label"])
    judged = {"verdict": check and check["verdict"], "change_percent": check and check["change_percent"]}
    return {**older, **figure, **judged}


def _entry_shape(entry: Json) -> Json:
    return {
        **{key: str(entry[key]) for key in ("started", "joined", "written", "status")},
        **{key: bool(entry[key]) for key in ("experiment", "unfinished")},
        "labels": Secrets().mask_labels(entry["labels"]),
        "verdict": entry["verdict"] and Verdict(entry["verdict"]),
        "results": [_digest_shape(digest) for digest in entry["results"]],
        # The boards and jobs whose absence failed it.
        "missed": [[str(host), str(job)] for host, job in entry["missed"]],
    }


def _digest_shape(digest: Json) -> Json:
    figure = digest["headline"]
    return {
        **{key: str(digest[key]) for key in ("host", "job", "job_name", "status", "conditions", "method")},
        **{key: bool(digest[key]) for key in ("experiment", "unfinished", "fails", "doubted", "raw_reports")},
        "verdict": digest["verdict"] and Verdict(digest["verdict"]),
        "good_repeats": int(digest["good_repeats"]),
        "headline": figure
        and {"label": str(figure["label"]), "unit": str(figure["unit"]), "value": figure["value"] + 0},
        "figures": [_figure_shape(figure) for figure in digest["figures"]],
        "flaws": [str(code) for code in digest["flaws"]],
    }


def _figure_shape(figure: Json) -> Json:
    return {
        **{key: str(figure[key]) for key in ("label", "key", "unit")},
        **{key: bool(figure[key]) for key in ("higher_is_better", "gated", "own")},
        "value": figure["value"] + 0,
        "verdict": figure["verdict"] and Verdict(figure["verdict"]),
        "change_percent": figure["change_percent"] and figure["change_percent"] + 0,
    }
