# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes the board's environments and other processes' arguments out of a result that has just been fetched.

The names of ranges and the workload's output stay as they are, so that the events are those of the original.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...module_utils._files import files_under, sha256_of, sync
from ...module_utils._formats.reports import FileInfo, identify
from ...module_utils._records.finding import finding
from ...module_utils._records.manifest import Manifest
from ...module_utils._secrets.known import Secrets
from ...module_utils._spool.hiding import hide_secrets
from ...module_utils._typing import Json
from .._runs.layout import UNCLEAN
from .cleaner import UNEXPECTED, ReportCleaner, reason
from .kinds import cleaner_of
from .nsys_export import ExportCleaner, is_export
from .nsys_report import NsysCleaner
from .reported import note_reported

# What a profiler wrote, however little of it can be recognised.
_OWN_REPORT = re.compile(r"report\.(nsys-rep|qdrep|qdstrm|ncu-rep|sqlite)(\.damaged)?")


def clean_result(folder: Path, manifest: Manifest, job: Json) -> None:
    """The manifest is brought up to date. An OSError leaves the folder half done."""
    secrets = Secrets()
    secrets.spare(job.get("env") or {})
    cleaned: dict[Path, ReportCleaner] = {}
    # An export is cleaned with what its report tells.
    for path, info in sorted(_reports_in(folder), key=lambda item: item[1].format == "sqlite"):
        name = path.relative_to(folder).as_posix()
        try:
            report = next((cleaned[other] for other in cleaned if other.with_suffix(".sqlite") == path), None)
            if info.format == "sqlite" and isinstance(report, NsysCleaner):
                cleaner: ReportCleaner = ExportCleaner(path, report)
            else:
                cleaner = cleaner_of(path, info, secrets)
            _replace(path, cleaner)
        except UNEXPECTED as error:
            _set_apart(folder, name, manifest, reason(error))
            continue
        cleaned[path] = cleaner
        if name in manifest["files"]:
            manifest["files"][name] = sha256_of(str(path))
    if cleaned:
        # The timers of earlier releases warn of what is now gone.
        manifest["findings"] = [item for item in manifest["findings"] if item["code"] != "env_in_report"]
    # A service or an image has variables of its own, which the workload may print. Only the report told of them.
    job = {**job, "reported": [[word] for cleaner in cleaned.values() for word in sorted(cleaner.marked)]}
    hide_secrets(manifest, job, str(folder))
    for path, cleaner in cleaned.items():
        note_reported(manifest, job, folder, path.relative_to(folder).as_posix(), cleaner)


def _reports_in(folder: Path) -> list[tuple[Path, FileInfo]]:
    """By their content, so that one among the artifacts counts too."""
    found = []
    for path in (Path(path) for path in files_under(str(folder)) if os.path.getsize(path)):
        info = identify(str(path))
        is_own = _OWN_REPORT.fullmatch(path.relative_to(folder).as_posix())
        if is_own or (is_export(path) if info.format == "sqlite" else info.format):
            found.append((path, info))
    return found


def _replace(path: Path, cleaner: ReportCleaner) -> None:
    copy = path.with_name(f".{os.urandom(8).hex()}.cleaned")
    try:
        copy.touch(0o600)
        cleaner.write(copy)
        cleaner.check(copy)
        sync(str(copy))
        copy.replace(path)
    finally:
        copy.unlink(missing_ok=True)


def _set_apart(folder: Path, name: str, manifest: Manifest, why: str) -> None:
    moved = f"{UNCLEAN}/{name}"
    (folder / moved).parent.mkdir(0o700, parents=True, exist_ok=True)
    (folder / name).rename(folder / moved)
    if name in manifest["files"]:
        manifest["files"][moved] = manifest["files"].pop(name)
    manifest["findings"].append(finding("unclean_file", f"{name} is kept uncleaned, as {moved}: {why}."))
