# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fetches one result's files. The sound ones arrive even where others are damaged."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ...module_utils._api.results import WaitingResult
from ...module_utils._files import files_under
from ...module_utils._paths import Paths
from ...module_utils._records.finding import Finding, Refusal, finding
from ...module_utils._records.manifest import Manifest, set_findings
from .._letter_case import twin_of
from .._remote.board import BoardWork
from .._remote.transfer import DAMAGED, PARTIAL, Download
from .._runs.layout import SUMMARY, folder_name, make_private

INCOMING = ".incoming"


def fetch_files(work: BoardWork, paths: Paths, results_dir: Path, waiting: WaitingResult, manifest: Manifest) -> Path:
    """Returns the folder that holds them until they are filed. The manifest is told of any damage."""
    digest = hashlib.sha256(manifest["id"].encode()).hexdigest()[:16]
    incoming = results_dir / INCOMING / folder_name(work.host) / digest
    for folder in (incoming.parent.parent, incoming.parent, incoming):
        make_private(folder)
    kept_as = _names_here(list(manifest["files"]), incoming)
    _drop_leftovers(incoming, kept_as.values())
    needed = sum(waiting["sizes"].values()) - sum(path.stat().st_size for path in incoming.rglob("*"))
    if needed > shutil.disk_usage(incoming).free:
        raise OSError(errno.ENOSPC, f"no room for {manifest['job']}", str(results_dir))
    damaged = []
    for name, sha256 in manifest["files"].items():
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise Refusal(finding("bad_archive", f"{waiting['folder']} lists a file outside itself."))
        if name not in waiting["sizes"]:
            damaged.append(name)
            continue
        download = Download(
            work.board, paths, f"{waiting['folder']}/{name}", incoming / kept_as[name], waiting["sizes"][name], sha256
        )
        try:
            if not download.run(waiting["inline"].get(name), work.progress.meter(f"fetching {name}")):
                damaged.append(name)
        except Refusal as refusal:
            # The board's disk cannot give the file back.
            if "Input/output error" not in str(refusal):
                raise
            damaged.append(name)
    manifest["files"] = {kept_as[name]: sha256 for name, sha256 in manifest["files"].items()}
    remedy = "Nothing is lost. To keep the name, put nsight_results_dir on a case-sensitive volume."
    messages = [f"This disk ignores case, so {old} is kept as {new}." for old, new in kept_as.items() if old != new]
    _note(manifest, [finding("file_error", message, severity="warning", remedy=remedy) for message in messages[:5]])
    _note_damage(manifest, [kept_as[name] for name in damaged])
    return incoming


def _drop_leftovers(incoming: Path, wanted: Iterable[str]) -> None:
    """An attempt that was cut short may have begun to convert or to clean. Only what it fetched is of use."""
    kept = {str(incoming / name) for name in wanted}
    for path in files_under(str(incoming)):
        if path not in kept and not path.endswith(PARTIAL):
            os.unlink(path)
    for parent, _, _ in list(os.walk(incoming, topdown=False))[:-1]:
        if not os.listdir(parent):
            os.rmdir(parent)


def _names_here(names: list[str], incoming: Path) -> dict[str, str]:
    """A workload may write a.txt and A.txt. Where the disk takes them for one, the second gets a number."""
    ignores_case = twin_of(incoming.parent.parent.with_name(INCOMING.upper())) is not None
    seen: Counter[str] = Counter()
    kept_as = {}
    for name in names:
        seen[name.casefold()] += 1
        kept_as[name] = f"{name}.case{seen[name.casefold()]}" if ignores_case and seen[name.casefold()] > 1 else name
    return kept_as


def _note_damage(manifest: Manifest, names: list[str]) -> None:
    findings = []
    for name in names:
        del manifest["files"][name]
        vital = name.startswith("report.") or name == SUMMARY
        message = f"{name} was damaged or lost on the board. What was left of it is kept as {name}{DAMAGED}."
        remedy = "Check the board's disk." + (" Run the job again." if vital else "")
        findings.append(finding("damaged_file", message, severity="error" if vital else "warning", remedy=remedy))
    _note(manifest, findings)


def _note(manifest: Manifest, findings: list[Finding]) -> None:
    if findings:
        set_findings(manifest, manifest["findings"] + findings)
        if "unfinished" in manifest:
            manifest["unfinished"]["findings"] += findings
