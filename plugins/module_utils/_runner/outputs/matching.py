# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the files that a job's patterns match. Links are followed, but no folder is read twice for one purpose."""

import contextlib
import fnmatch
import heapq
import os
import re
import stat
from typing import Dict, List, NamedTuple, Set, Tuple

from ..deadlines import Deadline

# A file's time and size, by its path in the working folder.
Stamps = Dict[str, List[int]]


class Matches(NamedTuple):
    stamps: Stamps
    # Each pattern's files, by the names that they have in `stamps`.
    by_pattern: Dict[str, Set[str]]


class _Visit(NamedTuple):
    """The order is that of the fields, so a file gets the name with the fewest links in it."""

    links: int
    folder: str
    pattern: str
    # The parts of the pattern that are still to match. With none, the whole folder has matched.
    parts: Tuple[str, ...]


def stamp_of(status: os.stat_result) -> List[int]:
    return [status.st_mtime_ns, status.st_size]


def changed(earlier: Stamps, now: Stamps) -> List[str]:
    """A file that an earlier run left would pass for this run's."""
    return [name for name, stamp in now.items() if earlier.get(name) != stamp]


def find_matches(top: str, patterns: List[str], deadline: Deadline) -> Matches:
    return _Search(top, patterns, deadline).run()


class _Search:
    def __init__(self, top: str, patterns: List[str], deadline: Deadline) -> None:
        self._top = top
        self._deadline = deadline
        self._found = Matches({}, {pattern: set() for pattern in patterns})
        self._pending = sorted(_Visit(0, "", pattern, _parts_of(pattern)) for pattern in patterns)
        self._names: Dict[Tuple[int, int, str], str] = {}
        # The links to files that have matched, each with its pattern.
        self._links: List[Tuple[str, str]] = []

    def run(self) -> Matches:
        visited = set()
        while self._pending:
            self._deadline.check()
            visit = heapq.heappop(self._pending)
            with contextlib.suppress(OSError):
                status = os.stat(os.path.join(self._top, visit.folder))
                key = (status.st_dev, status.st_ino, visit.pattern, visit.parts)
                if stat.S_ISDIR(status.st_mode) and key not in visited:
                    visited.add(key)
                    self._read(visit, status)
        self._add_links()
        return self._found

    def _add_links(self) -> None:
        """Last, so that a file which has matched under its own name does not come twice."""
        names = {self._real(path): path for path in self._found.stamps} if self._links else {}
        for link, pattern in sorted(self._links):
            self._deadline.check()
            with contextlib.suppress(OSError):
                stamp = stamp_of(os.stat(self._real(link)))
                name = names.setdefault(self._real(link), link)
                self._found.stamps[name] = stamp
                self._found.by_pattern[pattern].add(name)

    def _read(self, visit: _Visit, folder: os.stat_result) -> None:
        part = visit.parts[0] if visit.parts else ""
        is_named = bool(part) and not re.search(r"[*?[]", part)
        rest = visit.parts if part == "**" else visit.parts[1:]
        if part == "**":
            heapq.heappush(self._pending, visit._replace(parts=visit.parts[1:]))
        for name in [part] if is_named else _names_like(os.path.join(self._top, visit.folder), part):
            self._deadline.check()
            path = os.path.join(visit.folder, name)
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(self._top, path))
                is_link = stat.S_ISLNK(status.st_mode)
                if stat.S_ISREG(status.st_mode) and not rest:
                    path = self._names.setdefault((folder.st_dev, folder.st_ino, name), path)
                    self._found.stamps[path] = stamp_of(status)
                    self._found.by_pattern[visit.pattern].add(path)
                elif is_link and not rest and os.path.isfile(self._real(path)):
                    self._links.append((path, visit.pattern))
                elif stat.S_ISDIR(status.st_mode) or (is_link and (is_named or self._is_followed(path, bool(rest)))):
                    heapq.heappush(self._pending, _Visit(visit.links + is_link, path, visit.pattern, rest))

    def _real(self, path: str) -> str:
        return os.path.realpath(os.path.join(self._top, path))

    def _is_followed(self, link: str, pattern_goes_on: bool) -> bool:
        """A folder outside, such as a data set, is searched for a pattern but not taken whole."""
        return (pattern_goes_on or is_inside(self._real(link), self._top)) and not self._leads_up(link)

    def _leads_up(self, link: str) -> bool:
        """A wildcard that took such a link would search all that lies beside the working folder."""
        path = os.path.join(self._top, link)
        target = os.path.join(os.path.realpath(path), "")
        return any(os.path.realpath(below).startswith(target) for below in (self._top, os.path.dirname(path)))


def _parts_of(pattern: str) -> Tuple[str, ...]:
    whole = pattern + "**" if pattern.endswith("/") else pattern
    return tuple(part for part in whole.split("/") if part not in ("", "."))


def _names_like(folder: str, part: str) -> List[str]:
    """As in a shell, a wildcard does not match a leading dot. No part at all matches every name."""
    names = sorted(os.listdir(folder))
    if not part:
        return names
    return [name for name in fnmatch.filter(names, part) if part.startswith(".") or not name.startswith(".")]


def is_inside(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))
