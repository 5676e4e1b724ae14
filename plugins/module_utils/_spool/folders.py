# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Making and measuring the spool's folders."""

import contextlib
import os
import re
import stat
from typing import List

from .._files import MIB, files_under, free_bytes
from .._records.finding import Refusal, finding

# Others may pass through to what is handed to them, and list nothing.
PASSABLE = 0o711


def make_folder(path: str, mode: int) -> str:
    os.makedirs(path, exist_ok=True)
    os.chmod(path, mode)
    return path


def tree_bytes(folder: str) -> int:
    total = 0
    for path in files_under(folder):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            total += status.st_size if stat.S_ISREG(status.st_mode) else 0
    return total


def require_room(what: str, folder: str, size: int, spare_mb: int = 0) -> None:
    """`spare_mb` must stay free, so that jobs can still start. Less than a MiB makes no difference to that."""
    free = free_bytes(folder)
    if size >= MIB and size + spare_mb * MIB > free:
        message = "{} needs {} MiB on the disk of {}, which has {} MiB free".format(
            what, size // MIB, folder, free // MIB
        )
        spare = " and must keep {} MiB for nsight_min_free_mb".format(spare_mb) if spare_mb else ""
        remedy = "Upload less, free some space, or put nsight_spool_dir and the job's cwd on a larger disk."
        raise Refusal(finding("disk_space", message + spare + ".", remedy=remedy))


def names_like(folder: str, pattern: str) -> List[str]:
    """Only what has a name of the collection's is listed, changed or deleted. The rest may be the user's."""
    try:
        return sorted(name for name in os.listdir(folder) if re.fullmatch(pattern, name))
    except (FileNotFoundError, NotADirectoryError):
        return []
