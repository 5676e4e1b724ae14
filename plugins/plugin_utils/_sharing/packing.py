# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fills a folder with cleaned copies. Each file is taken by its kind, and the originals are only read."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ...module_utils._analysis.formats import identify
from ...module_utils._files import MANIFEST, sha256_of, write_json
from ...module_utils._records.finding import Refusal
from ...module_utils._records.manifest import Manifest, read_manifest
from ...module_utils._secrets.known import Secrets
from ...module_utils._secrets.named import with_masks
from ...module_utils._spool.hiding import HIDDEN, add_secrets_of, commands_of, mask_manifest
from .._config.builds import BuildSettings
from .._runs.result import read_checked
from .cleaning import ReportCleaner
from .export_check import checked_by_export
from .ncu_report import NcuCleaner
from .nsys_report import NsysCleaner
from .texts import copy_masked

_CLEANERS: dict[str, type[ReportCleaner]] = {"nsys-rep": NsysCleaner, "qdrep": NsysCleaner, "ncu-rep": NcuCleaner}
_UNCLEANABLE = {
    "qdstrm": "it is a raw stream, and only a report that was converted from one can be cleaned",
    "sqlite": "it is a database, and an export can be made again from the cleaned report",
}


@dataclass
class Item:
    source: Path
    # Its path in the archive.
    name: PurePosixPath
    # How many of each thing were masked.
    masked: dict[str, int] = field(default_factory=dict)
    # For a report: how its cleaned copy was checked.
    checks: list[str] = field(default_factory=list)
    # Why it is not in the archive.
    left_out: str = ""
    cleaner: ReportCleaner | None = None


class Packing:
    def __init__(self, scratch: Path, builds: BuildSettings, runs_profilers: bool) -> None:
        self.scratch = scratch
        self.folder = scratch / "packed"
        self.folder.mkdir()
        self.builds = builds
        self.runs_profilers = runs_profilers
        self.secrets = Secrets()
        self.items: list[Item] = []
        # The run's boards of which doctor has stored nothing.
        self.unexamined: list[str] = []

    def add(self, source: Path, name: PurePosixPath) -> None:
        self.items.append(Item(source, name))

    def add_tree(self, folder: Path, name: PurePosixPath) -> None:
        """Links are not followed: a workload could have left one to anything."""
        for path in sorted(folder.iterdir()):
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                self.items.append(Item(path, name / path.name, left_out="it is a link, or not a plain file"))
            elif not path.name.startswith("."):
                (self.add_tree if path.is_dir() else self.add)(path, name / path.name)

    def manifests(self) -> Iterator[tuple[Item, Manifest]]:
        for item in self._kept():
            # A damaged one is masked as any other text.
            with contextlib.suppress(Refusal, OSError):
                if item.source.name == MANIFEST and (manifest := read_checked(item.source, read_manifest)):
                    yield item, manifest

    def fill(self) -> None:
        """What one file tells of a secret is masked in all the others too."""
        for item, manifest in self.manifests():
            add_secrets_of(self.secrets, manifest, str(item.source.parent))
            for command in commands_of(manifest):
                self.secrets.add_assignments(command)
        for step in (self._survey, self._write):
            for item in self._kept():
                try:
                    step(item)
                except (ValueError, LookupError) as error:
                    item.left_out = str(error) if isinstance(error, ValueError) else "its layout is not a known one"
                    (self.folder / item.name).unlink(missing_ok=True)
        for item in self._kept():
            if item.source.name == MANIFEST:
                _renew_manifest(self.folder / item.name, self.secrets)

    def _kept(self) -> list[Item]:
        return [item for item in self.items if not item.left_out]

    def _survey(self, item: Item) -> None:
        if not os.access(item.source, os.R_OK):
            raise ValueError("this user may not read it")
        info = identify(str(item.source))
        if info.format in _UNCLEANABLE:
            raise ValueError(_UNCLEANABLE[info.format])
        if info.format and not info.complete:
            raise ValueError("it is not whole")
        if info.format:
            item.cleaner = _CLEANERS[info.format](item.source, self.secrets)

    def _write(self, item: Item) -> None:
        if any(self.secrets.exact_spans(name := str(item.name))):
            item.name = PurePosixPath(with_masks(name, self.secrets.exact_spans(name)))
            raise ValueError("its name holds a secret")
        target = self.folder / item.name
        target.parent.mkdir(parents=True, exist_ok=True)
        if item.cleaner is None:
            item.masked = {"secret": copy_masked(item.source, target, self.secrets)}
            return
        item.cleaner.write(target)
        item.cleaner.check(target)
        item.masked, item.checks = dict(item.cleaner.masked), ["search"]
        exportable = self.runs_profilers and isinstance(item.cleaner, NsysCleaner)
        if exportable and checked_by_export(item.source, target, self.builds, self.secrets, self.scratch):
            item.checks.append("export")


def _renew_manifest(path: Path, secrets: Secrets) -> None:
    """It vouches for the copies. The places of secrets go, since they tell their lengths and are no longer true."""
    with contextlib.suppress(Refusal):
        if manifest := read_checked(path, read_manifest):
            mask_manifest(manifest, secrets)
            here = {file.relative_to(path.parent).as_posix(): file for file in path.parent.rglob("*") if file.is_file()}
            files = {name: sha256_of(str(here[name])) for name in manifest["files"] if name in here}
            write_json(str(path), {key: part for key, part in manifest.items() if key != HIDDEN} | {"files": files})
