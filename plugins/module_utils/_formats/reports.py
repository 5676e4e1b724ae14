# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells what a file is, which version wrote it and whether it is whole, from its bytes alone."""

import os
import re
import struct
from typing import BinaryIO, List, NamedTuple, Optional

from .._files import MIB
from .._records.finding import Finding, finding
from .._versions import version_key
from .protobuf import fields

_NSYS_REPORT = b"NVIDIA Tegra Profiler Report "
_NSYS_MARK = b"U3w[END]"
# What a stream starts with until nsys closes it.
_OPEN_STREAM = b"\0\xff" * 4 + b"NVIDIA "
_NCU_REPORT = b"NVR\0"
_SQLITE = b"SQLite format 3\0"

_HEADER_VERSION = re.compile(rb"(?:Report|Stream) (\d{1,9}(?:[@.]\d{1,9}){2,3})[-!.]")
# Where the header has no version, the last section does. A bare number could be part of some other tool's path, so
# it must have a build's suffix or, as the nsys that comes inside ncu writes it, be a protobuf field of its own.
_NUMBER = rb"(20\d\d\.\d{1,2}\.\d{1,2}\.\d{1,4})"
_TAIL_VERSION = re.compile(_NUMBER + rb"-[0-9a-f]{7}|\x32[\x0a-\x0f]" + _NUMBER + rb"\x3a")
_TAIL_BYTES = 64 * 1024
_FIRST_NSYS_REP = (2021, 4)

_NCU_RESULT_COUNTS = (2, 7, 8, 9)
_NCU_SESSION, _NCU_PAYLOAD_SIZE, _NCU_PROVIDERS = 3, 5, 8


class FileInfo(NamedTuple):
    # nsys-rep, qdrep, qdstrm, ncu-rep, sqlite, or None for anything else.
    format: Optional[str]
    version: Optional[str]
    complete: bool
    # Kernels, ranges and graphs in an ncu report.
    results: int = 0


def identify(path: str) -> FileInfo:
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        head = stream.read(128)
        if head.startswith(_NSYS_REPORT):
            version = _header_version(head) or _tail_version(stream, size)
            return FileInfo(_nsys_format(path, version), version, _has_trailer(stream, size))
        if head.startswith((_NSYS_MARK, _OPEN_STREAM)):
            return FileInfo("qdstrm", _header_version(head) or _tail_version(stream, size), _has_trailer(stream, size))
        if head.startswith(_NCU_REPORT):
            return _walk_ncu_report(stream, size)
        if head.startswith(_SQLITE):
            return FileInfo("sqlite", None, _has_all_pages(head, size))
    return FileInfo(_format_of_stub(path, head), None, False)


def damage(path: str, info: FileInfo) -> List[Finding]:
    """What is wrong with a file that should be a report."""
    name = os.path.basename(path)
    if info.format is None:
        return [finding("unknown_format", "{} is in none of the profilers' formats.".format(name))]
    if not info.complete:
        message = "{} is not whole: it ends after {} bytes.".format(name, os.path.getsize(path))
        return [finding("report_truncated", message)]
    return []


def viewer_for(version: Optional[str]) -> Optional[str]:
    """The release that opens what this version wrote. The build number does not matter."""
    return ".".join(str(part) for part in version_key(version)[:3]) or None


def nsys_extension(version: Optional[str]) -> str:
    """What this version of nsys calls its reports."""
    return "qdrep" if (2000,) < version_key(version) < _FIRST_NSYS_REP else "nsys-rep"


def _format_of_stub(path: str, head: bytes) -> Optional[str]:
    """A file that was cut inside its first word is known only by its name."""
    starts = {
        "nsys-rep": _NSYS_REPORT,
        "qdrep": _NSYS_REPORT,
        "qdstrm": _NSYS_MARK,
        "ncu-rep": _NCU_REPORT,
        "sqlite": _SQLITE,
    }
    extension = path.rpartition(".")[2].lower()
    return extension if extension in starts and starts[extension].startswith(head) else None


def _nsys_format(path: str, version: Optional[str]) -> str:
    """The two formats differ only in name."""
    if path.endswith((".qdrep", ".nsys-rep")):
        return path.rpartition(".")[2]
    return nsys_extension(version)


def _header_version(head: bytes) -> Optional[str]:
    match = _HEADER_VERSION.search(head)
    return match.group(1).decode().replace("@", ".") if match else None


def _tail_version(stream: BinaryIO, size: int) -> Optional[str]:
    stream.seek(max(0, size - _TAIL_BYTES))
    found = _TAIL_VERSION.findall(stream.read())
    return b"".join(found[-1]).decode() if found else None


def _has_trailer(stream: BinaryIO, size: int) -> bool:
    """Reports and streams end with a table of sections, its offset and a mark."""
    if size < 32:
        return False
    stream.seek(size - 16)
    table_offset, mark = struct.unpack("<Q8s", stream.read(16))
    return bool(mark == _NSYS_MARK and 0 < table_offset <= size - 16)


def _has_all_pages(head: bytes, size: int) -> bool:
    if len(head) < 100:
        return False
    page_size, pages = struct.unpack(">H10xI", head[16:32])
    return bool(size >= (65536 if page_size == 1 else page_size) * pages)


def _walk_ncu_report(stream: BinaryIO, size: int) -> FileInfo:
    """There is no trailer: the file is whole if its blocks end where it does."""
    version, results, blocks = None, 0, 0
    stream.seek(len(_NCU_REPORT))
    try:
        _read_sized(stream)
        while stream.tell() < size:
            header = dict(fields(_read_sized(stream)))
            session, payload_size = header.get(_NCU_SESSION), header.get(_NCU_PAYLOAD_SIZE, 0)
            if isinstance(session, bytes):
                version = version or _ncu_writer(session)
            if not isinstance(payload_size, int) or stream.tell() + payload_size > size:
                raise ValueError("a block runs past the end")
            stream.seek(payload_size, os.SEEK_CUR)
            results += sum(count for count in map(header.get, _NCU_RESULT_COUNTS) if isinstance(count, int))
            blocks += 1
    except ValueError:
        return FileInfo("ncu-rep", version, False, results)
    return FileInfo("ncu-rep", version, blocks > 0, results)


def _read_sized(stream: BinaryIO) -> bytes:
    prefix = stream.read(4)
    length = int.from_bytes(prefix, "little")
    content = stream.read(min(length, 64 * MIB))
    if len(prefix) < 4 or not 0 < length == len(content):
        raise ValueError("a header is cut or empty")
    return content


def _ncu_writer(session: bytes) -> Optional[str]:
    for number, value in fields(session):
        provider = dict(fields(value)) if number == _NCU_PROVIDERS and isinstance(value, bytes) else {}
        version = provider.get(2)
        if provider.get(1) == b"Nsight Compute Target" and isinstance(version, bytes):
            return ".".join(str(part) for part in version_key(version.decode("ascii", "replace"))) or None
    return None
