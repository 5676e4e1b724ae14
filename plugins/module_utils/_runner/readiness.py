# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells when a program is ready: by a port, by a line of its output, or by a command."""

import collections
import os
import re
import time
from typing import Deque, Optional, Set

from .._files import read_text, remove_file
from .._records.finding import Finding, finding
from .._records.job import Ready
from .companion import Companion
from .last_output import add_last_output
from .launch import Capture, Launch
from .output import OutputLog
from .patterns import matches, plain_text
from .supervision import describe_status

_LISTENING = re.compile(r"^ *\d+: \w+:(\w{4}) \S+ 0A(?: +\S+){5} +(\d+)", re.M)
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


def probe_for(ready: Optional[Ready], capture: Capture, launch: Launch, output: OutputLog) -> Probe:
    if not ready:
        return Probe()
    if ready["port"]:
        return _PortProbe(ready["port"], capture, launch)
    return _LogProbe(ready["log"], output) if ready["log"] else _CommandProbe(ready, capture, launch)


class _PortProbe(Probe):
    """It reads the kernel's table: a connection would count as a request, and could not reach into a container."""

    def __init__(self, port: int, capture: Capture, launch: Launch) -> None:
        self._port = port
        self._capture = capture
        self._launch = launch
        self._inner: Optional[int] = None
        self._others = {inode for pid in launch.neighbours() for inode in _listeners(pid, port)}
        self._is_taken = False

    def is_ready(self, pid: int) -> bool:
        self._inner = self._inner or self._launch.inner_port(self._capture, self._port)
        found = _listeners(pid, self._inner)
        self._is_taken = bool(found)
        return bool(found - self._others)

    def why_not(self, waited: str) -> Finding:
        if self._is_taken:
            message = "{} Another program has listened on port {} since before this one started."
            return finding("not_ready", message.format(waited, self._port), remedy="Stop it, perhaps with before.")
        return finding("not_ready", "{} It did not listen on TCP port {}.".format(waited, self._port))


def _listeners(pid: int, port: int) -> Set[str]:
    """The sockets that listen on the port, in the network of that process."""
    table = "".join(read_text("/proc/{}/net/{}".format(pid, name)) or "" for name in ("tcp", "tcp6"))
    return {inode for number, inode in _LISTENING.findall(table) if int(number, 16) == port}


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
    def __init__(self, ready: Ready, capture: Capture, launch: Launch) -> None:
        self._command = ready["command"]
        self._capture = capture
        self._launch = launch
        self._attempt: Optional[Companion] = None
        self._due = 0.0
        self._answer = finding("not_ready", "The ready command did not end.")

    def is_ready(self, pid: int) -> bool:
        if not self._attempt and time.monotonic() >= self._due:
            log = os.path.join(self._capture.scratch.folder, "ready.log")
            remove_file(log)
            self._attempt = Companion(self._capture, self._launch, self._command, log)
            self._due = time.monotonic() + _COMMAND_LIMIT_S
        attempt = self._attempt
        status = attempt.status() if attempt else None
        if attempt and (status is not None or time.monotonic() >= self._due):
            self.close()
            self._due = time.monotonic() + _COMMAND_PAUSE_S
            if status:
                failure = finding("not_ready", "The ready command ended with {}.".format(describe_status(status)))
                self._answer = add_last_output(failure, attempt.printed, self._capture.plan.job["env"])
        return status == 0

    def why_not(self, waited: str) -> Finding:
        said = self._answer["message"].replace(" The output ends:", " It said:", 1)
        return finding("not_ready", "{} {}".format(waited, said))

    def close(self) -> None:
        if self._attempt:
            self._attempt.close()
            self._attempt = None
