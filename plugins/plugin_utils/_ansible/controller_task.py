# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A task that reaches no board, and that a play may want done only once."""

from __future__ import annotations

from typing import NamedTuple

from .._config.roles import misspelt
from .._config.tasks import OnceSettings
from .._task_result import TaskResult
from .task import Task


class _Shared(NamedTuple):
    hosts: list[str]
    result: TaskResult


_ANSWERS = ("answers", dict[str, _Shared])


class ControllerTask(Task):
    def perform(self) -> None:
        if not OnceSettings(self.given).once:
            self._perform()
            return
        with self.memory.shared(*_ANSWERS) as answers:
            key = f"{self._task.action} {self.check_mode} {self.options!r}"
            # A host that comes a second time is at another task.
            if key in answers and self.host not in answers[key].hosts:
                self.result = answers[key].result
            else:
                self._perform()
                if self.result.changed:
                    answers.clear()
                answers[key] = _Shared([], TaskResult.read({**self.told(), "changed": False}))
            answers[key].hosts.append(self.host)

    def _perform(self) -> None:
        self.terminal.say_findings(misspelt(self.task_vars) if self.later else [], indent="")
        super().perform()


def forget_answers(task: Task) -> None:
    """New results outdate what was worked out before."""
    with task.memory.shared(*_ANSWERS) as answers:
        answers.clear()
