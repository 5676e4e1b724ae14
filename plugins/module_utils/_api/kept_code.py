# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Leaves the bundle compiled among a prefix's records, so that later calls need neither send nor compile it."""

import contextlib
import marshal
import os
import zlib
from typing import List

from .._files import MIB, free_bytes, remove_file, write_atomically
from .._spool.folders import names_like
from .importer import BundleImporter, is_trusted, kept_path

_NAME = r"[0-9a-f]{32}-[0-9a-f]+(\.[0-9a-f]{8}\.tmp)?"
# Controllers with different releases may share a board.
_KEPT_FILES = 4
_LEAST_FREE = 64 * MIB


def keep(importer: BundleImporter, folders: List[str], digest: str) -> str:
    """Returns the file, or nothing. Only a prefix that setup has made gets one, since remove takes that away."""
    for path in (kept_path(folder, digest) for folder in folders):
        folder = os.path.dirname(path)
        records = os.path.dirname(folder)
        # The calls work without it, as on a read-only disk.
        with contextlib.suppress(OSError):
            if is_trusted(records) and os.access(records, os.W_OK) and free_bytes(records) > _LEAST_FREE:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder, 0o755)
                if is_trusted(folder):
                    _make_room(folder)
                    write_atomically(path, _compiled(importer), 0o644)
                    return path
    return ""


def _compiled(importer: BundleImporter) -> bytes:
    members = {name: marshal.dumps(compile(source, name, "exec")) for name, source in importer.members.items()}
    content = marshal.dumps((importer.bundle, members))
    return zlib.crc32(content).to_bytes(4, "big") + content


def _make_room(folder: str) -> None:
    newest_first = sorted((os.path.join(folder, name) for name in names_like(folder, _NAME)), key=os.path.getmtime)[
        ::-1
    ]
    for path in newest_first[_KEPT_FILES - 1 :]:
        remove_file(path)
