# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Carries the calls to a board over the task's connection, under its become."""

from __future__ import annotations

import shlex

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._records.finding import Refusal, finding
from ...module_utils._typing import Json
from .._remote.board import Reply, Unreachable


class TaskTransport:
    def __init__(self, action: ActionBase) -> None:
        self._action = action
        connection, become = action._connection, action._connection.become
        needs_terminal = become and (become.name == "su" or getattr(become, "require_tty", False))
        self._takes_input = bool(connection.has_pipelining and not needs_terminal)
        self.becomes = bool(become)
        # The ssh plugin's piped method holds the whole file in memory.
        self.streams_files = connection.transport != "ssh" or connection.get_option("ssh_transfer_method") != "piped"

    def run(self, command: str, stdin: bytes) -> Reply:
        try:
            reply = self._run(f"{self._action._compute_environment_string()} {command}", stdin)
        except AnsibleError as error:
            reason = str(error).strip()
            if any(word in reason for word in ("sudo password", "su password", "become password", "escalation")):
                remedy = "Give the password with --ask-become-pass, or run without --become."
                raise Refusal(finding("needs_privileges", reason, remedy=remedy)) from None
            if isinstance(error, AnsibleConnectionFailure):
                raise Unreachable(finding("unreachable", reason)) from None
            raise Refusal(finding("unreachable", reason)) from None
        return Reply(reply["rc"], reply["stdout"], reply["stderr"])

    def fetch_file(self, source: str, destination: str) -> None:
        try:
            self._action._connection.fetch_file(source, destination)
        except AnsibleError as error:
            raise Unreachable(finding("unreachable", f"Copying {source} broke off.", evidence=str(error))) from None

    def _run(self, command: str, stdin: bytes) -> Json:
        if self._takes_input:
            reply: Json = self._action._low_level_execute_command(command, in_data=stdin)
            if "must have a tty" not in reply["stderr"]:
                return reply
            self._takes_input = False
        return self._run_through_file(command, stdin)

    def _run_through_file(self, command: str, stdin: bytes) -> Json:
        folder = self._action._make_tmp_path()
        path = f"{folder.rstrip('/')}/request"
        try:
            self._action._transfer_data(path, stdin)
            self._action._fixup_perms2([folder, path], execute=True)
            return dict(self._action._low_level_execute_command(f"{command} < {shlex.quote(path)}"))
        finally:
            self._action._remove_tmp_path(folder)
