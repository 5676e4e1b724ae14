# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Copies files to and from the tar of a container."""

import contextlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from typing import IO, Dict, List, Optional, cast

from .._files import MIB, remove_file
from .processes import finish_within

_LIMIT_S = 600


def send_files(command: List[str], trees: Dict[str, str], texts: Dict[str, str]) -> Optional[str]:
    """Trees and texts go by their names there, with empty folders for the profiler. Returns what a failure said."""
    with tempfile.TemporaryFile() as said:
        unpacker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=said, stderr=said, start_new_session=True)
        with contextlib.suppress(BrokenPipeError), cast(IO[bytes], unpacker.stdin) as pipe:
            _pack(pipe, trees, texts)
        if finish_within(unpacker, _LIMIT_S) == 0:
            return None
        said.seek(0)
        return said.read(2000).decode("utf-8", "replace")


def _pack(pipe: IO[bytes], trees: Dict[str, str], texts: Dict[str, str]) -> None:
    with tarfile.open(fileobj=pipe, mode="w|", bufsize=MIB) as archive:
        for name, folder in trees.items():
            archive.add(folder, name, filter=_unless_for_hosts)
        for name in ("tmp", "out"):
            member = tarfile.TarInfo(name)
            member.type, member.mode = tarfile.DIRTYPE, 0o777
            archive.addfile(member)
        for name, text in texts.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))


def _unless_for_hosts(member: tarfile.TarInfo) -> Optional[tarfile.TarInfo]:
    """The importer, and an adopted build's GUI, are not needed in there."""
    return None if member.name.startswith("build/host") else member


def receive_files(command: List[str], places: Dict[str, str]) -> None:
    """Each named folder's plain files go to its place. The container chooses the names, so nothing else is taken."""
    packer = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        # What did not arrive is missed by whoever looks for it.
        with contextlib.suppress(tarfile.TarError), tarfile.open(
            fileobj=packer.stdout, mode="r|", bufsize=MIB
        ) as archive:
            for member in archive:
                top, _, name = member.name.partition("/")
                content = archive.extractfile(member) if member.isreg() else None
                if content and top in places and not {"", ".."} & set(name.split("/")):
                    _write(content, os.path.join(places[top], name), member)
    finally:
        finish_within(packer, 10)


def _write(content: IO[bytes], path: str, member: tarfile.TarInfo) -> None:
    with contextlib.suppress(FileNotFoundError):
        status = os.lstat(path)
        # An upload that the workload did not touch is no artifact.
        if (int(status.st_mtime), status.st_size) == (int(member.mtime), member.size):
            return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    remove_file(path)
    with open(path, "xb") as stream:
        shutil.copyfileobj(content, stream, MIB)
        os.fchmod(stream.fileno(), member.mode & 0o755)
    os.utime(path, (member.mtime, member.mtime), follow_symlinks=False)
