# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Calls a function of module_utils on a board, in one round trip over any connection plugin."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeVar, cast

from ...module_utils._api.importer import NOT_KEPT
from ...module_utils._api.serve import ANSWER_MARK
from ...module_utils._records.finding import Finding, Refusal, finding
from .bundle import bundle_digest, code_folders, packed_bundle, packed_importer
from .clock import check_clock

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_TOO_OLD = "boardlab.nsight needs Python 3.6"
_BOOT = (
    f"import sys,zlib;sys.version_info<(3,6) and sys.exit('{_TOO_OLD}');"
    "i=sys.stdin.buffer;exec(zlib.decompress(i.read(int(i.readline()))));boot()"
)


class Unreachable(Refusal):
    """The connection failed, which says nothing about the work on the board."""

    def with_remedy(self, remedy: str) -> Unreachable:
        return Unreachable(*(finding("unreachable", item["message"], remedy=remedy) for item in self.findings))


class Reply(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Transport(Protocol):
    """The play's connection and become."""

    becomes: bool
    # Whether `fetch_file` works in constant memory.
    streams_files: bool

    def run(self, command: str, stdin: bytes) -> Reply: ...

    def expect_long_calls(self) -> None:
        """From now on, a link that goes silent must end the call."""

    def fetch_file(self, source: str, destination: str) -> None:
        """Copy a file that the login user can read."""


class RemoteBoard:
    def __init__(self, transport: Transport, python: str, prefix: str = "", may_keep: bool = False) -> None:
        """The board may have the code in its `prefix` already. With `may_keep`, a call leaves it there."""
        self.transport = transport
        self._code = {"digest": bundle_digest(), "folders": code_folders(prefix), "may_keep": may_keep}
        self._sends_code = not prefix
        self._python = python
        # What the calls so far have shown of the board's clock.
        self.clock_findings: list[Finding] = []

    def call(self, function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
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
        request = [json.dumps(header).encode(), b"\n", *attachments.values()]
        asked_at = time.time()
        reply = self._exchange(request)
        if NOT_KEPT in reply.stderr + reply.stdout and ANSWER_MARK not in reply.stdout:
            self._sends_code = True
            reply = self._exchange(request)
        answer = self._answer(reply)
        self._sends_code = not answer.get("kept")
        self.clock_findings = self.clock_findings or check_clock(answer["time"], asked_at, time.time())
        if "findings" in answer:
            raise Refusal(*answer["findings"])
        return cast(Value, answer["result"])

    def _exchange(self, request: list[bytes]) -> Reply:
        python = shlex.join(shlex.split(self._python))
        code = packed_bundle() if self._sends_code else b""
        about = json.dumps({**self._code, "size": len(code), "request_size": sum(map(len, request))}).encode()
        stdin = b"".join([packed_importer(), about, b"\n", code, *request])
        # Python 3.6 takes its file name encoding from the locale.
        return self.transport.run(f"LC_ALL=C.UTF-8 {python} -I -S -B -c {shlex.quote(_BOOT)}", stdin)

    def _answer(self, reply: Reply) -> dict[str, Any]:
        _, marked, text = reply.stdout.rpartition(ANSWER_MARK)
        if marked and "\n" in text:
            return dict(json.loads(text.partition("\n")[0]))
        said = (reply.stderr.strip() or reply.stdout.strip())[-500:]
        if _TOO_OLD in said or "Unknown option: -I" in said:
            remedy = "Install Python 3.6 or later on the board, and set ansible_python_interpreter to it."
            raise Refusal(finding("python_too_old", f"{self._python} is older than 3.6.", remedy=remedy))
        if "sudo" in said:
            raise Refusal(
                finding("needs_privileges", f"sudo refused: {said}", remedy="Allow this user sudo, or drop --become.")
            )
        if reply.status in (126, 127) or "ModuleNotFoundError" in said:
            raise Refusal(finding("python_missing", f"{self._python} did not start on the board.", evidence=said))
        message = f"The board ended a call with status {reply.status} and no answer."
        raise Unreachable(finding("unreachable", message, evidence=said))
