# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One task's work on one board, with nothing of Ansible in it."""

from __future__ import annotations

from dataclasses import dataclass

from .._task_result import TaskResult
from .._terminal import ProgressLog
from .board import RemoteBoard


@dataclass
class BoardWork:
    # The name under which the lock file and the results know the board.
    host: str
    board: RemoteBoard
    check_mode: bool
    progress: ProgressLog
    result: TaskResult
