# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The zipapp of module_utils: what answers calls on a board, and what stays there as the runner."""

from __future__ import annotations

import functools
import glob
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

from ...module_utils._api.importer import PACKAGE
from ...module_utils._paths import CODE_DIR, PERSONAL, SYSTEM

_SOURCES = Path(__file__).parents[2] / "module_utils"
_MAIN = f"""import sys
from {PACKAGE}._api.importer import read_kept
kept = sys.argv[-1].startswith("--kept=") and read_kept(sys.argv.pop().partition("=")[2])
sys.meta_path[:0] = [kept] if kept else []
from {PACKAGE}._api.runner_main import main
main()
"""


@functools.cache
def _members() -> list[tuple[str, bytes]]:
    members = {"__main__.py": _MAIN.encode(), f"{PACKAGE}/__init__.py": b""}
    # pathlib would take three times as long, at every start.
    for name in glob.glob("**/*.py", root_dir=_SOURCES, recursive=True):
        with open(f"{_SOURCES}/{name}", "rb") as stream:
            members[f"{PACKAGE}/{name}"] = stream.read()
    return sorted(members.items())


@functools.cache
def bundle_digest() -> str:
    parts = (b"%b %d\n%b" % (name.encode(), len(content), content) for name, content in _members())
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


@functools.cache
def bundle() -> bytes:
    """The same sources always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _members():
            # Stored, because compressed bytes differ between zlib builds.
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


@functools.cache
def packed_bundle() -> bytes:
    """As a call sends it: the bundle and a line with each file's place in it, which spares importing zipfile."""
    places = {}
    for member in zipfile.ZipFile(io.BytesIO(bundle())).infolist():
        start = member.header_offset + len(member.FileHeader())
        places[member.filename] = [start, start + member.file_size]
    return zlib.compress(b"%b\n%b" % (bundle(), json.dumps(places).encode()), 4)


@functools.cache
def packed_importer() -> bytes:
    """Every call brings this much, since it decides whether the code on the board can be trusted."""
    packed = zlib.compress(dict(_members())[f"{PACKAGE}/_api/importer.py"])
    return b"%d\n%b" % (len(packed), packed)


def code_folders(prefix: str) -> list[str]:
    """Where a board may keep the code. Without root the default prefix is in the home folder, and root's serves too."""
    prefixes = [prefix, PERSONAL["prefix"]] if prefix == SYSTEM["prefix"] else [prefix]
    return [f"{each if each.startswith(('/', '~')) else '~/' + each}/{CODE_DIR}" for each in prefixes if each]
