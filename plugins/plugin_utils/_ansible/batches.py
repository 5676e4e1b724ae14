# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lets one host report on all the hosts whose work is done.

Each host leaves its result. The first to reach the reporting task takes them all, and the others find nothing left.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._typing import Json
from .._task_result import TaskResult
from .task import Task


class BoardResult(NamedTuple):
    board: str
    result: TaskResult
    hidden: bool
    # What the reporting task needs besides.
    extra: Json


def leave(task: Task, kind: str, board: str, **extra: object) -> None:
    entry = {"host": task.host, "board": board, "result": task.result.document(), "hidden": task.hidden, "extra": extra}
    with task.memory.shared(kind) as shared:
        shared.setdefault("left", []).append(entry)


@contextlib.contextmanager
def taking(task: Task, kind: str) -> Iterator[list[BoardResult]]:
    """The other hosts wait until the block ends, so that none goes on before its report is written."""
    with task.memory.shared(kind) as shared:
        # A host under no_log could not print the others' results.
        left = shared.get("left", [])
        taken = [entry for entry in left if not task.hidden or entry["hidden"] or entry["host"] == task.host]
        shared["left"] = [entry for entry in left if entry not in taken]
        order = {host: place for place, host in enumerate(task.task_vars["ansible_play_hosts_all"])}
        taken.sort(key=lambda entry: order.get(entry["host"], 0))
        yield [
            BoardResult(item["board"], TaskResult.read(item["result"]), item["hidden"], item["extra"]) for item in taken
        ]
