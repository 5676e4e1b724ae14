# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A command that runs beside the workload, outside the profiler: a job's load, or its question whether it is ready."""

import os
import signal
from typing import List, Optional

from ..._commands import wait_until
from ..._files import remove_file
from ..._records.finding import Finding
from ..launches.launch import Capture, Launch
from ..outputs.log import OutputLog, Transcript
from ..outputs.patterns import plain_text
from ..processes import finish_within, signal_group


class SideCommand:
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
