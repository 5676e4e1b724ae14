# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Copies files to and from the tar of a container."""

import contextlib
import io
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
import threading
from typing import IO, Dict, Iterator, List, Optional, cast

from ..._files import MIB, free_bytes, remove_file
from ..deadlines import Deadline
from ..processes import finish_by, finish_within, signal_group

_LIMIT_S = 600
# After a stop. The report is among the files that come out.
_GRACE_S = 60
# For the result's own records.
_SPARE_BYTES = 8 * MIB
_UNFINISHED = ".boardlab-nsight.part"


def send_files(command: List[str], trees: Dict[str, str], texts: Dict[str, str]) -> Optional[str]:
    """Trees and texts go by their names there, with empty folders for the profiler. Returns what a failure said."""
    deadline = Deadline("copying into the container", _LIMIT_S)
    with tempfile.TemporaryFile() as said:
        unpacker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=said, stderr=said, start_new_session=True)
        with _ended_by(deadline, unpacker), contextlib.suppress(BrokenPipeError), cast(
            IO[bytes], unpacker.stdin
        ) as pipe:
            _pack(pipe, trees, texts)
        if finish_by(unpacker, deadline) == 0:
            return None
        deadline.check()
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


def receive_files(command: List[str], places: Dict[str, str]) -> Optional[str]:
    """Each named folder's plain files go to its place. The container chooses the names, so nothing else is taken.

    A file arrives whole or not at all. Returns why some did not.
    """
    deadline = Deadline("copying out of the container", _LIMIT_S, _GRACE_S)
    packer = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    failure, has_begun = None, False
    try:
        with _ended_by(deadline, packer), tarfile.open(fileobj=packer.stdout, mode="r|", bufsize=MIB) as archive:
            has_begun = True
            for member in archive:
                top, _, name = member.name.partition("/")
                content = archive.extractfile(member) if member.isreg() else None
                if content and top in places and not {"", ".."} & set(name.split("/")):
                    failure = _write(content, os.path.join(places[top], name), member) or failure
    except tarfile.TarError:
        # Where tar sends nothing, the container or its folder is gone.
        failure = "The copy out of the container broke off." if has_begun else None
    finally:
        status = finish_within(packer, 10)
    # An archive that is cut between two files looks whole.
    was_cut = status is None or status < 0
    return "The copy out of the container was ended before it was complete." if was_cut else failure


@contextlib.contextmanager
def _ended_by(deadline: Deadline, process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Reading or writing its pipe waits for as long as the process lives."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            if deadline.has_passed():
                signal_group(process.pid, signal.SIGKILL)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _write(content: IO[bytes], path: str, member: tarfile.TarInfo) -> Optional[str]:
    with contextlib.suppress(FileNotFoundError):
        status = os.lstat(path)
        # An upload that the workload did not touch is no artifact.
        if (int(status.st_mtime), status.st_size) == (int(member.mtime), member.size):
            return None
    unfinished = os.path.join(os.path.dirname(path), _UNFINISHED)
    try:
        if member.size + _SPARE_BYTES > free_bytes(path):
            return "The spool's disk has no room for {}.".format(member.name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        remove_file(unfinished)
        with open(unfinished, "xb") as stream:
            shutil.copyfileobj(content, stream, MIB)
            os.fchmod(stream.fileno(), member.mode & 0o755)
        os.utime(unfinished, (member.mtime, member.mtime), follow_symlinks=False)
        os.replace(unfinished, path)
    except OSError as error:
        return "{} could not be copied: {}.".format(member.name, error.strerror)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(unfinished)
    return None
