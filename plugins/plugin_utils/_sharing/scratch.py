# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The folder in which share works. It holds exports of reports that are not yet clean, so it must not outlive share."""

from __future__ import annotations

import contextlib
import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._deletion import remove_tree

PACKED = "packed"
PREFIX = ".share-"
# Its input ends when this process does, whichever signal did that.
_WATCHER = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


@contextlib.contextmanager
def scratch_folder(parent: Path | None) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    watcher = ["/bin/sh", "-c", _WATCHER, str(folder)]
    with subprocess.Popen(watcher, stdin=subprocess.PIPE, start_new_session=True), _held(folder):
        (folder / PACKED).mkdir()
        _remove_abandoned(folder.parent)
        yield folder


def _remove_abandoned(parent: Path) -> None:
    """Those that a power cut left. One that is in use is locked."""
    for packed in parent.glob(f"{PREFIX}{'?' * 8}/{PACKED}"):
        with contextlib.suppress(OSError), _held(packed.parent, fcntl.LOCK_NB):
            remove_tree(str(packed.parent))


@contextlib.contextmanager
def _held(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
