# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A board's files, on the running board or in a mounted image."""

import os
import re
from typing import List, Optional, Tuple

from .._files import MIB, read_text

_MAX_LINKS = 40


class Sysroot:
    def __init__(self, folder: str = "/") -> None:
        # The root of a process in another mount namespace is a link that reads /, and leads elsewhere.
        self.folder = folder if re.fullmatch(r"/proc/[0-9]+/root", folder) else os.path.realpath(folder)
        self.live = self.folder == "/"

    def locate(self, path: str) -> str:
        """Where a board's path really is. Links, absolute ones too, stay inside the image."""
        if self.live:
            return os.path.realpath(path)
        resolved, pending, links = "/", path.split("/"), 0
        while pending:
            step = os.path.normpath(os.path.join(resolved, pending.pop(0)))
            try:
                pending = os.readlink(self.folder + step).split("/") + pending
            except OSError:
                resolved = step
                continue
            links += 1
            if links > _MAX_LINKS:
                return os.devnull
            if not pending[0]:
                resolved = "/"
        return os.path.normpath(self.folder + resolved)

    def holds(self, located: str) -> bool:
        return self.live or (located + "/").startswith(self.folder + "/")

    def on_board(self, located: str) -> str:
        """The name that the board has for a located path. One outside the image keeps its own."""
        return "/" + os.path.relpath(located, self.folder) if self.holds(located) else located

    def exists(self, path: str) -> bool:
        return os.path.exists(self.locate(path))

    def text(self, path: str, limit: int = MIB) -> str:
        """A file's text; empty if it cannot be read."""
        return read_text(self.locate(path), limit) or ""

    def names(self, folder: str) -> List[str]:
        return names_in(self.locate(folder))

    def first_text(self, *paths: str) -> Optional[str]:
        return next(filter(None, (self.text(path, 4096).strip("\0 \r\n\t") for path in paths)), None)


def names_in(folder: str) -> List[str]:
    """A folder's entries in order; none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def subfolders(folder: str) -> List[Tuple[str, bool]]:
    """Each with whether it is a link. Hidden ones, such as the one where setup stages builds, do not count."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
        return sorted(
            (entry.path, entry.is_symlink())
            for entry in entries
            if (os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir())
        )
    except OSError:
        return []
