# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads results from a run's folder. One that is damaged counts as failed, and says why."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ...module_utils._files import MANIFEST, read_json
from ...module_utils._findings.model import Finding, Refusal, distinct, explain, finding
from ...module_utils._reports.summary import METRIC_TABLES, TIMED_TABLES
from ...module_utils._typing import Json
from .runs import folder_name
from .wording import natural

# A board and a job.
Pair = tuple[str, str]

_RAW_REPORTS = ("report.nsys-rep", "report.qdrep", "report.qdstrm", "report.ncu-rep", "report.sqlite", "timeline.json")


@dataclass
class Repeat:
    folder: Path
    manifest: Json
    summary: Json

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def ok(self) -> bool:
        return bool(self.manifest["status"] == "ok")

    @functools.cached_property
    def rows(self) -> dict[tuple[str, str], Json]:
        """The summary's rows by table and name."""
        return {(table, row["name"]): row for table in TIMED_TABLES for row in reversed(self.summary[table])}

    def raw_reports(self) -> list[Path]:
        return [self.folder / name for name in _RAW_REPORTS if (self.folder / name).is_file()]


@dataclass
class Result:
    """Every repeat of one job on one board in one run."""

    host: str
    job: str
    repeats: list[Repeat]

    @property
    def pair(self) -> Pair:
        return self.host, self.job

    @property
    def good(self) -> list[Repeat]:
        return [repeat for repeat in self.repeats if repeat.ok]

    @property
    def ok(self) -> bool:
        return len(self.good) == len(self.repeats)

    @property
    def status(self) -> str:
        return "ok" if self.ok else "failed"

    @property
    def manifest(self) -> Json:
        """The manifest that speaks for them all."""
        return (self.good or self.repeats)[-1].manifest

    @property
    def job_name(self) -> str:
        return str(self.manifest.get("job_name") or self.job)

    @property
    def findings(self) -> list[Finding]:
        return distinct(item for repeat in self.repeats for item in repeat.manifest["findings"])


def read_results(run_folder: Path) -> list[Result]:
    pairs = {(unquote(path.parts[-4]), unquote(path.parts[-3])) for path in run_folder.glob(f"*/*/*/{MANIFEST}")}
    results = (read_result(run_folder, pair) for pair in sorted(pairs, key=natural))
    return [result for result in results if result]


def read_result(run_folder: Path, pair: Pair) -> Result | None:
    manifests = run_folder.joinpath(*map(folder_name, pair)).glob(f"*/{MANIFEST}")
    repeats = [_read_repeat(path.parent) for path in manifests if path.parent.name.isdecimal()]
    return Result(*pair, sorted(repeats, key=lambda repeat: repeat.number)) if repeats else None


def read_checked(path: Path, shape: Callable[[Json], Json]) -> Json | None:
    """A stored document as `shape` gives it back. One that `shape` stumbles over is refused as damaged."""
    document = read_json(str(path))
    try:
        return None if document is None else shape(document)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        message = f"{path} does not have the fields that it should."
        raise Refusal(finding("damaged_file", message, evidence=repr(error))) from None


def finding_shape(item: Json) -> Json:
    return {**item, **{key: str(item[key]) for key in ("code", "severity", "message", "evidence", "remedy")}}


def _read_repeat(folder: Path) -> Repeat:
    repeat = Repeat(folder, _manifest_shape({"status": "failed"}), _summary_shape({}))
    try:
        repeat.manifest = read_checked(folder / MANIFEST, _manifest_shape) or repeat.manifest
        repeat.summary = read_checked(folder / "summary.json", _summary_shape) or repeat.summary
    except (Refusal, OSError) as error:
        repeat.manifest.update(status="failed", findings=repeat.manifest["findings"] + explain(error))
    return repeat


def _manifest_shape(manifest: Json) -> Json:
    return {
        **manifest,
        **{key: dict(manifest.get(key) or {}) for key in ("tool", "board", "matrix", "labels", "conditions")},
        "status": str(manifest["status"]),
        "findings": [finding_shape(item) for item in manifest.get("findings") or []],
        "command": [str(word) for word in manifest.get("command") or []],
        "duration_s": None if manifest.get("duration_s") is None else float(manifest["duration_s"]),
    }


def _summary_shape(summary: Json) -> Json:
    def row_shape(row: Json) -> Json:
        return {**row, "name": str(row["name"]), "count": int(row["count"]), "total_ns": row["total_ns"] + 0}

    return {
        **summary,
        **{table: [row_shape(row) for row in summary.get(table) or []] for table in TIMED_TABLES},
        **{key: [dict(row) for row in summary.get(key) or []] for key in METRIC_TABLES},
        **{key: dict(summary.get(key) or {}) for key in ("latency", "telemetry", "omitted")},
    }
