# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The zipapp of module_utils: what answers calls on a board, and what stays there as the runner."""

from __future__ import annotations

import functools
import io
import json
import zipfile
import zlib
from pathlib import Path

from ...module_utils._api.importer import PACKAGE

_SOURCES = Path(__file__).parents[2] / "module_utils"
_MAIN = f"from {PACKAGE}._api.runner_main import main\nmain()\n".encode()


@functools.cache
def bundle() -> bytes:
    """The same sources always give the same bytes."""
    members = {"__main__.py": _MAIN, f"{PACKAGE}/__init__.py": b""}
    for source in _SOURCES.rglob("*.py"):
        members[f"{PACKAGE}/{source.relative_to(_SOURCES).as_posix()}"] = source.read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(members.items()):
            # Stored, because compressed bytes differ between zlib builds.
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


@functools.cache
def packed_bundle() -> bytes:
    """As a call sends it: a line with the length, the compressed bundle, and a line with each file's place in it."""
    places = {}
    for member in zipfile.ZipFile(io.BytesIO(bundle())).infolist():
        start = member.header_offset + len(member.FileHeader())
        places[member.filename] = [start, start + member.file_size]
    packed = zlib.compress(bundle(), 1)
    return b"%d\n%b%b\n" % (len(packed), packed, json.dumps(places).encode())
