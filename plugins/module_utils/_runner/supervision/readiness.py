# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells when a program is ready: by a port, by a line of its output, or by a command."""

import collections
import os
import time
from typing import Deque, Optional, Set

from ..._diagnosis.reasons import add_last_output
from ..._files import remove_file
from ..._records.finding import Finding, finding
from ..._records.job import Ready
from ..launches.launch import Capture, Launch
from ..outputs.log import OutputLog
from ..outputs.patterns import matches, plain_text
from .other_servers import OtherServers, Traffic, ports_in, taken_by_another, tcp_sockets
from .side_commands import SideCommand
from .supervisor import describe_status

_LONGEST_LINE = 65536
_COMMAND_PAUSE_S = 0.5
# A question to a server that is still loading may never be answered.
_COMMAND_LIMIT_S = 60


class Probe:
    """It is made before the program starts. As it stands, for a program that is ready at once."""

    def is_ready(self, pid: int) -> bool:
        return True

    def why_not(self, waited: str) -> Finding:
        """`waited` is a sentence that says for how long."""
        return finding("not_ready", waited)

    def close(self) -> None:
        pass


def probe_for(
    ready: Optional[Ready], capture: Capture, launch: Launch, output: OutputLog, others: OtherServers
) -> Probe:
    if not ready:
        return Probe()
    if ready["port"]:
        return _PortProbe(ready["port"], capture, launch, others)
    return _LogProbe(ready["log"], output) if ready["log"] else _CommandProbe(ready, capture, launch, others)


class _PortProbe(Probe):
    def __init__(self, port: int, capture: Capture, launch: Launch, others: OtherServers) -> None:
        self._port = port
        self._capture = capture
        self._launch = launch
        self._inner: Optional[int] = None
        self._others = others
        self._is_taken = False

    def is_ready(self, pid: int) -> bool:
        self._inner = self._inner or self._launch.inner_port(self._capture, self._port)
        found = [item for item in tcp_sockets(pid) if item.listens and item.port == self._inner]
        self._is_taken = bool(found)
        return self._others.owns(found, pid)

    def why_not(self, waited: str) -> Finding:
        if self._is_taken:
            message = "{} Another program has listened on port {}, and is older than this one."
            return finding("not_ready", message.format(waited, self._port), remedy="Stop it, perhaps with before.")
        return finding("not_ready", "{} It did not listen on TCP port {}.".format(waited, self._port))


class _LogProbe(Probe):
    def __init__(self, pattern: str, output: OutputLog) -> None:
        self._pattern = pattern
        self._output = output
        self._blocks: Deque[bytes] = collections.deque()
        self._unfinished = b""
        output.listener = self._blocks.append

    def is_ready(self, pid: int) -> bool:
        if not self._blocks:
            return False
        printed = self._unfinished + b"".join([self._blocks.popleft() for _ in range(len(self._blocks))])
        self._unfinished = printed.rpartition(b"\n")[2][-_LONGEST_LINE:]
        return bool(matches(self._pattern, plain_text(printed)))

    def why_not(self, waited: str) -> Finding:
        return finding("not_ready", "{} It printed no line that matches {!r}.".format(waited, self._pattern))

    def close(self) -> None:
        self._output.listener = None


class _CommandProbe(Probe):
    """An attempt does not count if another server answered it."""

    def __init__(self, ready: Ready, capture: Capture, launch: Launch, others: OtherServers) -> None:
        self._command = ready["command"]
        self._capture = capture
        self._launch = launch
        self._others = others
        self._attempt: Optional[SideCommand] = None
        self._began = 0.0
        self._due = 0.0
        self._answer = finding("not_ready", "The ready command did not end.")
        # As the last attempt began or ended.
        self._traffic: Optional[Traffic] = None
        # A closed connection does not say who made it. These ports also get some between the attempts.
        self._busy: Set[int] = set()
        self._suspects: Set[int] = set()

    def is_ready(self, pid: int) -> bool:
        if not self._attempt and time.monotonic() >= self._due:
            self._begin_attempt(pid)
        attempt, before = self._attempt, self._traffic
        status = attempt.status() if attempt else None
        if not attempt or not before or (status is None and time.monotonic() < self._due):
            return False
        self.close()
        self._traffic = self._others.traffic(pid)
        self._due = time.monotonic() + _COMMAND_PAUSE_S
        if status:
            failure = finding("not_ready", "The ready command ended with {}.".format(describe_status(status)))
            self._answer = add_last_output(failure, attempt.printed, self._capture.plan.job["env"])
        return status == 0 and not self._another_answered(before, self._traffic)

    def _another_answered(self, before: Traffic, after: Traffic) -> bool:
        if self._command[0] == "sleep":
            return False
        ports = self._others.answered(before, after, self._command) - self._busy
        # What the command asks, it asks every time.
        self._suspects = ports & (self._suspects or ports)
        if self._suspects:
            self._answer = taken_by_another(self._suspects, "answered the ready command")
            # A pause as long as the attempt gives other clients the same chance to show.
            self._due += time.monotonic() - self._began
        return bool(self._suspects)

    def _begin_attempt(self, pid: int) -> None:
        earlier, self._traffic = self._traffic, self._others.traffic(pid)
        if earlier:
            self._busy |= self._traffic.contacted_since(earlier) - ports_in(self._command)
        log = os.path.join(self._capture.scratch.folder, "ready.log")
        remove_file(log)
        self._attempt = SideCommand(self._capture, self._launch, self._command, log)
        self._began = time.monotonic()
        self._due = self._began + _COMMAND_LIMIT_S

    def why_not(self, waited: str) -> Finding:
        said = self._answer["message"].replace(" The output ends:", " It said:", 1)
        return finding("not_ready", "{} {}".format(waited, said), remedy=self._answer["remedy"])

    def close(self) -> None:
        if self._attempt:
            self._attempt.close()
            self._attempt = None
