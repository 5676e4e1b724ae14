# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's commands outside the profiler: `before`, `after`, its load, and its question whether it is ready."""

import os
import signal
from typing import List, Optional

from ..._board.accounts import Account
from ..._commands import wait_until
from ..._files import remove_file
from ..._records.finding import Finding, Refusal, error_findings, finding
from ..._records.job import DEFAULT_TIMEOUT_S
from ..deadlines import Deadline
from ..launches.launch import SESSION_VARIABLE, Capture, Launch, locate, workload_variables
from ..outputs.log import OutputLog, Transcript
from ..outputs.patterns import plain_text
from ..processes import finish_by, finish_within, signal_group, spawn
from .supervisor import describe_status

# After a stop. `after` puts the board back, so it still gets some time.
_GRACE_S = {"before": 0, "after": 30}


class SideCommand:
    """One that runs beside the workload."""

    def __init__(
        self, capture: Capture, launch: Launch, command: List[str], log: str, is_searched: bool = False
    ) -> None:
        self._capture = capture
        self._launch = launch
        self._log = log
        # What its log holds, and all of its output if that is searched.
        self.printed = ""
        self.transcript = Transcript()
        fifo = os.path.join(capture.scratch.folder, "companion")
        os.mkfifo(fifo, 0o600)
        self._output = OutputLog(fifo, log, is_searched)
        try:
            with open(fifo, "wb") as output:
                self._process = launch.start_companion(capture, command, output)
        except Exception:
            self._output.close()
            raise
        finally:
            remove_file(fifo)

    def status(self) -> Optional[int]:
        return self._process.poll()

    def interrupt(self) -> None:
        """As Ctrl-C does, at which load generators print their results."""
        self._launch.signal_companion(self._capture, self._process.pid, signal.SIGINT)

    def close(self, grace: float = 0) -> List[Finding]:
        """End it, and what it has started. Then `printed` is there."""
        if not wait_until(lambda: self.status() is not None, grace):
            self._launch.signal_companion(self._capture, self._process.pid, signal.SIGKILL)
        finish_within(self._process, 5)
        signal_group(self._process.pid, signal.SIGKILL)
        self.transcript = self._output.take()
        findings = self._output.close()
        with open(self._log, "rb") as log:
            self.printed = plain_text(log.read())
        return findings


def run_hook(name: str, command: List[str], capture: Capture, user: Account, log: str) -> List[Finding]:
    if not command:
        return []
    job = capture.plan.job
    env = workload_variables(job["env"], user, capture.search_path)
    limit = job["timeout"] or DEFAULT_TIMEOUT_S
    try:
        located = locate(command, capture.workdir, env["PATH"], user)
        # Python 3.6 cannot open a FIFO with "ab".
        with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), "wb") as output:
            hook = spawn(located, user, {**env, SESSION_VARIABLE: capture.session}, output, capture.workdir)
    except (Refusal, OSError) as error:
        return [finding("hook_failed", "{}: {}".format(name, error_findings(error)[0]["message"]))]
    deadline = Deadline("running " + name, limit, _GRACE_S[name])
    status = finish_by(hook, deadline)
    if status is None and deadline.is_stopped():
        return [finding("interrupted", "The runner was told to stop during {}.".format(name))]
    if status is None:
        return [finding("hook_failed", "{} still ran after {:g} s.".format(name, limit))]
    return [finding("hook_failed", "{} ended with {}.".format(name, describe_status(status)))] if status else []
