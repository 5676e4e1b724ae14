# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Making and measuring the spool's folders."""

import contextlib
import os
import re
import stat
from typing import List

from .._files import files_under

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


def names_like(folder: str, pattern: str) -> List[str]:
    """Only what has a name of the collection's is listed, changed or deleted. The rest may be the user's."""
    try:
        return sorted(name for name in os.listdir(folder) if re.fullmatch(pattern, name))
    except (FileNotFoundError, NotADirectoryError):
        return []
