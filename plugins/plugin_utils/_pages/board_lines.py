# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A board's closing lines in the terminal."""

from __future__ import annotations

from ...module_utils._records.finding import distinct
from .._task_result import TaskResult
from .._terminal import Terminal


def say_board(terminal: Terminal, host: str, result: TaskResult) -> None:
    shows_findings = any(map(terminal.shows, result.findings))
    for line in result.lines or (["" if result.ok else "failed"] if shows_findings else []):
        terminal.say(f"{host}: {line}", None if result.ok else "red")
    terminal.say_findings(distinct(result.findings))
