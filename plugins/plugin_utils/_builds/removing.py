# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notes in a task's result what a board removed."""

from __future__ import annotations

from ...module_utils._api.removal import Removed
from .._remote.work import BoardWork
from .._task_result import difference


def note_removal(work: BoardWork, answer: Removed) -> None:
    result, removed = work.result, answer["removed"]
    result.findings += answer["findings"]
    result.changed = bool(removed)
    result.details.update(removed=removed, diff=[difference(removed, [])])
    verb = "would remove" if work.check_mode else "removed"
    result.lines.append(f"{verb} {', '.join(removed)}" if removed else "nothing to remove")
