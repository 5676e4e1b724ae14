# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the collection's actions share: variables, the board, and findings in place of exceptions."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._files import MIB
from ..module_utils._findings.model import Finding, as_warnings, distinct, errors, explain
from ..module_utils._typing import Json
from ._remote.board import RemoteBoard, Unreachable
from ._settings.boards import BoardSettings
from ._settings.given import GivenVariables
from ._settings.roles import misspelt
from ._terminal import say, say_findings

# Roles register each board's outcome under this name, and report actions read it.
OUTCOME = "nsight_outcome"
_PROGRESS_INTERVAL_S = 2


class Action(ActionBase):
    """An action that reads nsight_* variables. It connects to nothing unless it uses `board`."""

    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        self.task_vars = task_vars or {}
        self.host: str = str(self.task_vars["inventory_hostname"])
        self.given = GivenVariables(self._templar, self.task_vars)
        self.check_mode = bool(self._task.check_mode)
        super().run(tmp, task_vars)
        try:
            return self.result()
        except Exception as error:
            findings = explain(error)
            say_findings(findings, indent="")
            return {"failed": True, "msg": _headline(findings)}

    def result(self) -> Json:
        """The task's result. An exception fails the task, with its findings printed."""
        raise NotImplementedError

    def is_set(self, name: str) -> bool:
        """Whether the user gave the variable. A role's default and an equal list are not the same object."""
        role, given = self._task._role, self.task_vars.get(name)
        return given is not None and given is not (role.get_default_vars().get(name) if role else None)


class ControllerAction(Action):
    """The work of a play that reaches no board."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        say_findings(misspelt(task_vars or {}), indent="")
        return super().run(tmp, task_vars)


class BoardAction(Action):
    """Work on one board. It never fails its task: the outcome says how it went, and the role fails last.

    The outcome is what `work` put into `outcome`, with `changed`, `lines`, `findings`, `ok` and `msg`.
    """

    def work(self) -> None:
        raise NotImplementedError

    def failures(self) -> list[Finding]:
        """The findings that fail this board. Whatever `work` raises fails it too."""
        return errors(self.findings)

    def result(self) -> Json:
        self.changed = False
        self.lines: list[str] = []
        self.findings = misspelt(self.task_vars)
        self.outcome: Json = {}
        try:
            tolerated = BoardSettings(self.given).unreachable == "warn"
            try:
                self.work()
            except Unreachable as error:
                if not tolerated:
                    raise
                self.findings += as_warnings(error.findings)
            failures = self.failures()
        except Exception as error:
            self.findings += explain(error)
            failures = self.failures() + explain(error)
        return {
            **self.outcome,
            "changed": self.changed,
            "lines": self.lines,
            "findings": distinct(self.findings),
            "ok": not failures,
            "msg": _headline(failures),
        }

    @functools.cached_property
    def board(self) -> RemoteBoard:
        python = str(self.given.get("ansible_python_interpreter") or "auto")
        return RemoteBoard(self, self.host, "python3" if python.startswith("auto") else python)

    def tell(self, text: str) -> None:
        """Show progress now. What belongs in the closing summary goes into `lines`."""
        say(f"{self.host}: {text}")

    def progress(self, activity: str) -> Callable[[int, int], None]:
        """A callback for bytes done and total, which speaks every few seconds."""
        spoke_at = time.monotonic()

        def report(done: int, total: int) -> None:
            nonlocal spoke_at
            if time.monotonic() - spoke_at >= _PROGRESS_INTERVAL_S:
                spoke_at = time.monotonic()
                self.tell(f"{activity}: {done // MIB} of {total // MIB if total else '?'} MiB")

        return report


class ReportAction(Action):
    """Runs once, after every board's work, on the controller."""

    @functools.cached_property
    def outcomes(self) -> dict[str, Json]:
        hostvars = self.task_vars["hostvars"]
        return {str(host): hostvars.raw_get(host)[OUTCOME] for host in self.task_vars["ansible_play_batch"]}

    def say_outcomes(self) -> None:
        for host, outcome in self.outcomes.items():
            for line in outcome["lines"] or ["" if outcome["ok"] else "failed"]:
                if line or outcome["findings"]:
                    say(f"{host}: {line}", None if outcome["ok"] else "red")
            say_findings(outcome["findings"])


def _headline(failures: list[Finding]) -> str:
    lines = list(dict.fromkeys(f"{item['code']}: {item['message']}" for item in failures))
    return " ".join(lines[:3]) + (f" And {len(lines) - 3} more." if lines[3:] else "")
