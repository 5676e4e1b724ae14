# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calls a function of module_utils on a board, in one round trip over any connection plugin."""

from __future__ import annotations

import json
import shlex
import zlib
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._agent.importer import PACKAGE
from ...module_utils._agent.serve import ANSWER_MARK
from ...module_utils._findings.model import Refusal, finding
from .bundle import bundle

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_TOO_OLD = "boardlab.nsight needs Python 3.6"
_BOOT = (
    f"import io,sys,zipfile,zlib;sys.version_info<(3,6) and sys.exit('{_TOO_OLD}');"
    "i=sys.stdin.buffer;b=zlib.decompress(i.read(int(i.readline())));z=zipfile.ZipFile(io.BytesIO(b));"
    f"exec(z.read('{PACKAGE}/_agent/importer.py'));boot(z,b)"
)


class Unreachable(Refusal):
    """The connection failed, which says nothing about the work on the board."""

    def with_remedy(self, remedy: str) -> Unreachable:
        return Unreachable(*(finding("unreachable", item["message"], remedy=remedy) for item in self.findings))


class RemoteBoard:
    def __init__(self, action: ActionBase, name: str, python: str) -> None:
        self.name = name
        self._action = action
        self._python = python
        self._packed_bundle = zlib.compress(bundle(), 1)
        connection, become = action._connection, action._connection.become
        needs_terminal = become and (become.name == "su" or getattr(become, "require_tty", False))
        self._takes_input = bool(connection.has_pipelining and not needs_terminal)
        self.becomes = bool(become)

    @property
    def streams_files(self) -> bool:
        """Whether `fetch_file` works in constant memory. The ssh plugin's piped method holds the whole file."""
        connection = self._action._connection
        return bool(connection.transport != "ssh" or connection.get_option("ssh_transfer_method") != "piped")

    def call(self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Run the function there, under the play's become.

        Arguments go by keyword and are JSON values or bytes; the result is a JSON value. A Refusal crosses back.
        """
        if args:
            raise TypeError("a call to a board takes keyword arguments only")
        attachments = {name: value for name, value in kwargs.items() if isinstance(value, bytes)}
        header = {
            "module": function.__module__.partition(".module_utils.")[2],
            "function": function.__name__,
            "arguments": {name: value for name, value in kwargs.items() if name not in attachments},
            "attachments": [[name, len(value)] for name, value in attachments.items()],
        }
        parts = [b"%d\n" % len(self._packed_bundle), self._packed_bundle, json.dumps(header).encode(), b"\n"]
        answer = self._answer(self._exchange(b"".join([*parts, *attachments.values()])))
        if "findings" in answer:
            raise Refusal(*answer["findings"])
        return cast(Result, answer["result"])

    def fetch_file(self, source: str, destination: str) -> None:
        """Copy a file that the login user can read, with the connection's own means."""
        try:
            self._action._connection.fetch_file(source, destination)
        except AnsibleError as error:
            raise Unreachable(finding("unreachable", f"Copying {source} broke off.", evidence=str(error))) from None

    def _exchange(self, request: bytes) -> dict[str, Any]:
        python = shlex.join(shlex.split(self._python))
        environment = self._action._compute_environment_string()
        # Python 3.6 takes its file name encoding from the locale.
        command = f"{environment} LC_ALL=C.UTF-8 {python} -I -S -B -c {shlex.quote(_BOOT)}"
        try:
            if self._takes_input:
                reply: dict[str, Any] = self._action._low_level_execute_command(command, in_data=request)
                if "must have a tty" not in reply["stderr"]:
                    return reply
                self._takes_input = False
            return self._exchange_through_file(command, request)
        except AnsibleError as error:
            reason = str(error).strip()
            if any(word in reason for word in ("sudo password", "su password", "become password", "escalation")):
                remedy = "Give the password with --ask-become-pass, or run without --become."
                raise Refusal(finding("needs_privileges", reason, remedy=remedy)) from None
            if isinstance(error, AnsibleConnectionFailure):
                raise Unreachable(finding("unreachable", reason)) from None
            raise Refusal(finding("unreachable", reason)) from None

    def _exchange_through_file(self, command: str, request: bytes) -> dict[str, Any]:
        folder = self._action._make_tmp_path()
        path = f"{folder.rstrip('/')}/request"
        try:
            self._action._transfer_data(path, request)
            self._action._fixup_perms2([folder, path], execute=True)
            return dict(self._action._low_level_execute_command(f"{command} < {shlex.quote(path)}"))
        finally:
            self._action._remove_tmp_path(folder)

    def _answer(self, reply: dict[str, Any]) -> dict[str, Any]:
        _, marked, text = reply["stdout"].rpartition(ANSWER_MARK)
        if marked and "\n" in text:
            return dict(json.loads(text.partition("\n")[0]))
        said = (reply["stderr"].strip() or reply["stdout"].strip())[-500:]
        if _TOO_OLD in said or "Unknown option: -I" in said:
            remedy = "Install Python 3.6 or later on the board, and set ansible_python_interpreter to it."
            raise Refusal(finding("python_too_old", f"{self._python} is older than 3.6.", remedy=remedy))
        if "sudo" in said:
            raise Refusal(
                finding("needs_privileges", f"sudo refused: {said}", remedy="Allow this user sudo, or drop --become.")
            )
        if reply["rc"] in (126, 127) or "ModuleNotFoundError" in said:
            raise Refusal(finding("python_missing", f"{self._python} did not start on the board.", evidence=said))
        message = f"The board ended a call with status {reply['rc']} and no answer."
        raise Unreachable(finding("unreachable", message, evidence=said))
