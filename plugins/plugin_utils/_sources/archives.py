# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Unpacks .deb, .run, .conda and tar files, in Python. They are told apart by content, and never executed."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._files import MIB
from .extraction import Extraction, refuse
from .offers import needing

_AR_MAGIC = b"!<arch>\n"
_AR_HEADER_BYTES = 60
_KINDS = ".deb, .run, .conda or tar file"


def unpack(packages: list[Path], folder: Path) -> None:
    """Unpack the files, and copy the folders, into one tree."""
    extraction = Extraction(folder)
    for package in packages:
        if not package.is_dir():
            _add(package, extraction)
    # DL Designer comes as a deb that holds a small repository, with the real deb inside.
    for inner in sorted(folder.glob("var/*-repo-*/*.deb")):
        _add(inner, extraction)
        inner.unlink()
    for package in packages:
        if package.is_dir():
            shutil.copytree(package, folder, symlinks=True, dirs_exist_ok=True)
    extraction.finish()


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """The stream's content, whichever of gzip, bzip2, xz and zstd packed it, if any did."""
    buffered = io.BufferedReader(cast(Any, stream), MIB)
    start = buffered.peek(6)
    if start.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=buffered))
    if start.startswith(b"BZh"):
        return bz2.BZ2File(buffered)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(buffered)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        with needing("backports.zstd", "to unpack a package that zstd compressed"):
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
        return cast(IO[bytes], zstd.ZstdFile(buffered))
    return buffered


def _add(package: Path, extraction: Extraction) -> None:
    try:
        with package.open("rb") as stream:
            for part in _tar_streams(stream, package.name):
                extraction.add(decompressed(part), package.name)
    except Exception as error:
        if not _means_damage(error):
            raise
        raise refuse(package.name, f"is damaged, or is not a {_KINDS} ({error})") from None


def _means_damage(error: Exception) -> bool:
    # gzip and bz2 raise an OSError that has no number.
    if isinstance(error, OSError):
        return error.errno is None
    known = (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError, lzma.LZMAError, zlib.error)
    return isinstance(error, known) or type(error).__name__ == "ZstdError"


def _tar_streams(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    start = stream.read(MIB)
    stream.seek(0)
    if start.startswith(_AR_MAGIC):
        yield _deb_data(stream, name)
    elif start.startswith(b"PK\x03\x04"):
        yield from _conda_content(stream, name)
    elif start.startswith(b"#!"):
        yield from _makeself_parts(stream, start, name)
    elif start.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise refuse(name, "is a web page, perhaps a login form, and not a package")
    elif start.startswith(b"\xed\xab\xee\xdb"):
        raise refuse(name, f"is an RPM; take the {_KINDS} of the same version")
    else:
        yield stream


def _deb_data(stream: IO[bytes], name: str) -> IO[bytes]:
    stream.seek(len(_AR_MAGIC))
    while header := stream.read(_AR_HEADER_BYTES):
        size = int(header[48:58])
        if size < 0:
            break
        if header.startswith(b"data.tar"):
            return _section(stream, size)
        stream.seek(size + size % 2, io.SEEK_CUR)
    raise refuse(name, "has no data.tar")


def _conda_content(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(stream) as archive:
        members = [member for member in archive.namelist() if re.fullmatch(r"pkg-.*\.tar\.zst", member)]
        if not members:
            raise refuse(name, f"is a zip file, and not a {_KINDS}")
        with archive.open(members[0]) as content:
            yield content


def _makeself_parts(stream: IO[bytes], start: bytes, name: str) -> Iterator[IO[bytes]]:
    """A makeself script says how many lines it has, and how long each archive behind them is."""
    lines = re.search(rb'^skip="?([0-9]+)|head -n "?([0-9]+)"? "?\$[01]', start, re.MULTILINE)
    sizes = re.search(rb'^filesizes="([0-9 ]+)"', start, re.MULTILINE)
    if not lines or not sizes:
        raise refuse(name, "is a script, but not a makeself installer; it would have to be run to be unpacked")
    offset = len(start) - len(start.split(b"\n", int(lines[1] or lines[2]))[-1])
    for size in map(int, sizes[1].split()):
        stream.seek(offset)
        yield _section(stream, size)
        offset += size


def _section(stream: IO[bytes], size: int) -> IO[bytes]:
    return cast(IO[bytes], _Section(stream, size))


class _Section(io.RawIOBase):
    """The next bytes of a stream, as a stream."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream = stream
        self._left = size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(min(len(buffer), self._left))
        if self._left and not block:
            raise EOFError("it ends too soon")
        self._left -= len(block)
        buffer[: len(block)] = block
        return len(block)
