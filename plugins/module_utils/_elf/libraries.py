# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where a board's dynamic loader looks for a library that no search path of the file's own provides."""

import fnmatch
import os
import struct
from typing import Dict, List

from .sysroot import Sysroot

_CACHE = "/etc/ld.so.cache"
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_BYTES = 48
_CACHE_ENTRY = struct.Struct("<4xII4xQ")
_TRIPLETS = {"arm": "arm-linux-gnueabihf", "ppc64le": "powerpc64le-linux-gnu"}


class SystemLibraries:
    def __init__(self, files: Sysroot) -> None:
        self._cached = _read_cache(files.locate(_CACHE))
        # An image that never booted may have no cache yet; ldconfig will make it from these.
        self._configured = [] if self._cached or files.live else _configured_folders(files, "/etc/ld.so.conf", 3)

    def candidates(self, name: str, arch: str) -> List[str]:
        """Paths on the board, in the loader's order. They need not exist."""
        defaults = [start + end for end in ("/" + triplet(arch), "64", "") for start in ("/lib", "/usr/lib")]
        return self._cached.get(name, []) + [folder + "/" + name for folder in self._configured + defaults]


def triplet(arch: str) -> str:
    return _TRIPLETS.get(arch, arch + "-linux-gnu")


def _read_cache(path: str) -> Dict[str, List[str]]:
    found: Dict[str, List[str]] = {}
    if not os.path.isfile(path):
        return found
    try:
        with open(path, "rb") as stream:
            content = stream.read()
        # Up to glibc 2.31 a table of the old format comes first.
        content = content[content.index(_CACHE_MAGIC) :]
        count = struct.unpack_from("<I", content, len(_CACHE_MAGIC))[0]
        table = content[_CACHE_HEADER_BYTES : _CACHE_HEADER_BYTES + count * _CACHE_ENTRY.size]
        for name_at, path_at, processor_features in _CACHE_ENTRY.iter_unpack(table):
            if not processor_features:
                found.setdefault(_text(content, name_at), []).append(_text(content, path_at))
    except (OSError, ValueError, struct.error):
        return {}
    return found


def _text(content: bytes, start: int) -> str:
    return content[start : content.index(b"\0", start)].decode("utf-8", "replace")


def _configured_folders(files: Sysroot, path: str, depth: int) -> List[str]:
    folders = []
    for line in files.text(path).replace("\0", "").splitlines():
        line = line.partition("#")[0].strip()
        if line.startswith("/"):
            folders.append(line)
        elif line.startswith("include ") and depth:
            folder, pattern = os.path.split(os.path.join(os.path.dirname(path), line.split(None, 1)[1]))
            for name in fnmatch.filter(files.names(folder), pattern):
                folders += _configured_folders(files, folder + "/" + name, depth - 1)
    return folders
