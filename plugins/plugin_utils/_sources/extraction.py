# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes a tar stream into a folder, and nowhere else. Each member is checked, since old Pythons have no filter."""

from __future__ import annotations

import os
import posixpath
import shutil
import tarfile
from pathlib import Path
from typing import IO

from ...module_utils._files import MIB, remove_file
from ...module_utils._records.finding import Refusal, finding
from .._letter_case import twin_of

MAX_UNPACKED_BYTES = 16 * 1024 * MIB
MAX_MEMBERS = 200_000
_MAX_HEADER_BYTES = MIB


class Extraction:
    """Several archives may go into one folder. Links are made last, so that nothing is written through one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._links: dict[str, str] = {}
        self._bytes = 0
        self._members = 0

    def add(self, stream: IO[bytes], package: str) -> None:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=MIB, tarinfo=_BoundedInfo) as archive:
            for member in archive:
                self._count(member, package)
                name = _inside(member.name, package)
                if member.issym():
                    self._links[name] = _link_target(name, member.linkname, package)
                elif member.isreg() or member.islnk():
                    self._links.pop(name, None)
                    self._write(archive, member, self.folder / name, package)
        # A compressed stream's checksum is at its end.
        while block := stream.read(MIB):
            self._bytes += len(block)
            self._check_limits(package)

    def finish(self) -> None:
        # Parents first: a link below another link would be written through it.
        for name, target in sorted(self._links.items()):
            if any(str(parent) in self._links for parent in Path(name).parents):
                raise refuse("The package", f"has the link {name} below another link")
            path = self.folder / name
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError):
                raise refuse("The package", f"has a link that clashes with a file: {name}") from None
            if not path.is_dir():
                remove_file(str(path))
                path.symlink_to(target)
        root = os.path.realpath(self.folder)
        for name in self._links:
            if not Path(os.path.realpath(self.folder / name)).is_relative_to(root):
                raise refuse("The package", f"has a link that leads outside its folder: {name}")

    def _count(self, member: tarfile.TarInfo, package: str) -> None:
        self._members += 1
        self._bytes += member.size
        self._check_limits(package)

    def _check_limits(self, package: str) -> None:
        if self._bytes > MAX_UNPACKED_BYTES:
            raise refuse(package, f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // MIB // 1024} GiB")
        if self._members > MAX_MEMBERS:
            raise refuse(package, f"holds more than the limit of {MAX_MEMBERS} files")

    def _write(self, archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path, package: str) -> None:
        if twin := twin_of(path):
            message = f"{package} holds {twin} and {path.name} in one folder, and the cache's disk ignores case."
            raise Refusal(finding("bad_archive", message, remedy="Put nsight_cache_dir on a case-sensitive volume."))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            remove_file(str(path))
            if member.islnk():
                os.link(self.folder / _inside(member.linkname, package), path)
                return
        except (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError):
            raise refuse(package, f"has a member that clashes with another, or links to none: {member.name}") from None
        with archive.extractfile(member) as content, path.open("xb") as target:  # type: ignore[union-attr]
            shutil.copyfileobj(content, target, MIB)
        path.chmod(0o755 if member.mode & 0o100 else 0o644)


class _BoundedInfo(tarfile.TarInfo):
    """tarfile reads long names and pax headers whole, however large they claim to be."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.type in (b"L", b"K", b"x", b"g", b"X") and self.size > _MAX_HEADER_BYTES:
            raise refuse("The package", "has an oversized header")
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def refuse(package: str, fault: str) -> Refusal:
    return Refusal(finding("bad_archive", f"{package} {fault}."))


def _inside(name: str, package: str) -> str:
    if name.startswith("/") or ".." in name.split("/"):
        raise refuse(package, f"has a member outside its folder: {name}")
    return posixpath.normpath(name)


def _link_target(name: str, target: str, package: str) -> str:
    """A package's absolute links mean its own root."""
    parent = posixpath.dirname(name)
    if target.startswith("/"):
        return posixpath.relpath(posixpath.normpath(target), "/" + parent)
    if not target or posixpath.normpath(posixpath.join(parent, target)).split("/")[0] == "..":
        raise refuse(package, f"has a link that leads outside its folder: {name}")
    return target
