# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads results from a run's folder. One that is damaged counts as failed, and says why."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from ...module_utils._analysis.tables.registry import TABLES
from ...module_utils._files import MANIFEST, read_json
from ...module_utils._records.finding import Finding, Refusal, distinct, finding
from ...module_utils._records.manifest import Manifest, read_manifest
from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .._task_result import explain_here
from .layout import UNCLEAN, folder_name
from .wording import natural

Value = TypeVar("Value")
# A board and a job.
Pair = tuple[str, str]

_RAW_REPORTS = ("report.nsys-rep", "report.qdrep", "report.qdstrm", "report.ncu-rep", "report.sqlite", "timeline.json")


class Profile(NamedTuple):
    """A summary, and the folder of the files that go with it."""

    summary: Summary
    folder: Path


@dataclass
class Repeat:
    folder: Path
    manifest: Manifest
    summary: Summary

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def ok(self) -> bool:
        return self.manifest["status"] == "ok"

    @property
    def profile(self) -> Profile:
        return Profile(self.summary, self.folder)

    def raw_reports(self) -> list[Path]:
        """Only those that the collection fetched or made. The user may have exported others."""
        names = (name for name in self.manifest["files"] if name.removeprefix(f"{UNCLEAN}/") in _RAW_REPORTS)
        return [self.folder / name for name in names if (self.folder / name).is_file()]


@dataclass
class JobResults:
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
    def manifest(self) -> Manifest:
        """The manifest that speaks for them all."""
        return (self.good or self.repeats)[-1].manifest

    @property
    def job_name(self) -> str:
        return self.manifest["job_name"] or self.job

    @property
    def findings(self) -> list[Finding]:
        return distinct(item for repeat in self.repeats for item in repeat.manifest["findings"])


def read_results(run_folder: Path) -> list[JobResults]:
    pairs = {(unquote(path.parts[-4]), unquote(path.parts[-3])) for path in run_folder.glob(f"*/*/*/{MANIFEST}")}
    results = (read_result(run_folder, pair) for pair in sorted(pairs, key=natural))
    return [result for result in results if result]


def read_result(run_folder: Path, pair: Pair) -> JobResults | None:
    repeats = read_repeats(run_folder.joinpath(*map(folder_name, pair)))
    return JobResults(*pair, repeats) if repeats else None


def read_repeats(job_folder: Path) -> list[Repeat]:
    repeats = [read_repeat(path.parent) for path in job_folder.glob(f"*/{MANIFEST}") if path.parent.name.isdecimal()]
    return sorted(repeats, key=lambda repeat: repeat.number)


def read_checked(path: Path, shape: Callable[[Json], Value]) -> Value | None:
    """A stored document as `shape` gives it back. One that `shape` stumbles over is refused as damaged."""
    document = read_json(str(path))
    try:
        return None if document is None else shape(document)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        message = f"{path} does not have the fields that it should."
        raise Refusal(finding("damaged_file", message, evidence=repr(error))) from None


def read_repeat(folder: Path) -> Repeat:
    """As it is stored. What is written about it is masked with `secrets_of`."""
    repeat = Repeat(folder, read_manifest({"status": "failed"}), Summary(TABLES))
    try:
        repeat.manifest = read_checked(folder / MANIFEST, read_manifest) or repeat.manifest
        repeat.summary = read_checked(folder / "summary.json", partial(Summary.read, TABLES)) or repeat.summary
    except (Refusal, OSError) as error:
        repeat.manifest["status"] = "failed"
        repeat.manifest["findings"] += explain_here(error)
    return repeat
