# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lets one host report on all the hosts whose work is done.

Each host leaves its result. The first to reach the reporting task takes them all, and the others find nothing left.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from .._task_result import TaskResult
from .task import Task

if TYPE_CHECKING:
    from .._builds.workstation import FleetBuild

Extra = TypeVar("Extra")


@dataclass
class BoardResult(Generic[Extra]):
    host: str
    board: str
    result: TaskResult
    hidden: bool
    # What the reporting task needs besides.
    extra: Extra


@dataclass
class Handover(Generic[Extra]):
    name: str

    def leave(self, task: Task, board: str, extra: Extra) -> None:
        with task.memory.shared(self.name, list[BoardResult[Extra]]) as left:
            left.append(BoardResult(task.host, board, task.result, task.hidden, extra))

    @contextlib.contextmanager
    def taking(self, task: Task) -> Iterator[list[BoardResult[Extra]]]:
        """The other hosts wait until the block ends, so that none goes on before its report is written."""
        with task.memory.shared(self.name, list[BoardResult[Extra]]) as left:
            # A host under no_log could not print the others' results.
            taken = [entry for entry in left if not task.hidden or entry.hidden or entry.host == task.host]
            left[:] = [entry for entry in left if entry not in taken]
            order = {host: place for place, host in enumerate(task.task_vars["ansible_play_hosts_all"])}
            yield sorted(taken, key=lambda entry: order.get(entry.host, 0))


class Retention(NamedTuple):
    results_dir: Path
    keep_reports: int
    cache_dir: Path


# With no Retention where its options are mistaken.
FETCHED: Handover[Retention | None] = Handover("fetched")
EXAMINED: Handover[None] = Handover("examined")
BUILDS: Handover[Sequence[FleetBuild]] = Handover("builds")
