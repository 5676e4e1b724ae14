# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Opens and closes the windows of a profiler that runs. It checks each step, since nsys start exits 0 regardless."""

import math
import os
from typing import Callable, List, Optional

from ..._commands import Completed, wait_until
from ..._diagnosis.reasons import with_reason
from ..._files import tree_bytes
from ..._records.finding import Finding, Refusal, finding
from ..._tools.registry import command_builder_of
from ..._wording import end_of
from ..launches.launch import Capture, Launch
from .supervisor import finishing_limit

_START_LIMIT_S = 120
# The program has started by then, so its session is there or will never be.
_STATE_LIMIT_S = 10
# After a stop, for a command that saves nothing.
_GRACE_S = 5
_OUT_OF_SIGHT = (
    "nsys shows a session only to its own user, TMPDIR and namespaces. Check for a unit's PrivateNetwork, PrivateIPC "
    "or PrivateUsers, and for an entry point that changes the user."
)


class Session:
    """With no profiler, it does nothing."""

    def __init__(self, capture: Capture, launch: Launch, give_up: Callable[[], bool]) -> None:
        self._capture = capture
        self._launch = launch
        self._give_up = give_up
        self._builder = command_builder_of(capture.install["tool"])
        output = os.path.join(capture.scratch.out, "report")
        self._start = self._builder.start_command(capture.install, capture.plan, capture.session, output)
        # What the profiler's commands have printed for this window.
        self.said = ""

    def require_visible(self) -> None:
        if self._start and not self._await(lambda state: state is not None):
            message = "The profiler's session cannot be seen from outside the program, so no window can be opened."
            raise Refusal(finding("window_failed", message, evidence=end_of(self.said, 1000), remedy=_OUT_OF_SIGHT))

    def open(self) -> None:
        self.said = ""
        if self._start and self._run(self._start, _START_LIMIT_S, _GRACE_S).status != 0:
            raise Refusal(with_reason("window_failed", "The profiler did not open the window.", self.said))

    def require_open(self) -> None:
        if self._start and not self._await(bool):
            raise Refusal(with_reason("window_failed", "The profiler took the window, and records nothing.", self.said))

    def close(self, seconds: float) -> List[Finding]:
        """It returns when the report is written."""
        stop = self._builder.stop_command(self._capture.install, self._capture.session)
        if stop and self._run(stop, seconds, math.inf).status != 0:
            return [with_reason("window_failed", "The profiler did not close the window.", self.said)]
        return []

    def _run(self, command: List[str], seconds: float, grace: float) -> Completed:
        answer = self._launch.control(self._capture, command, seconds, grace)
        self.said += answer.output
        return answer

    def _await(self, is_wanted: Callable[[Optional[bool]], bool]) -> bool:
        def settled() -> bool:
            command = self._builder.list_command(self._capture.install)
            listing = self._launch.control(self._capture, command, 60, _GRACE_S)
            self.said += listing.output if listing.status else ""
            return is_wanted(self._builder.is_recording(listing.output, self._capture.session)) or self._give_up()

        return wait_until(settled, _STATE_LIMIT_S, 0.2)


def save_abandoned(capture: Capture, launch: Launch) -> None:
    """Have the profiler of a dead runner write its report, and then end it."""
    builder, install, session = command_builder_of(capture.install["tool"]), capture.install, capture.session
    stop, shutdown = builder.stop_command(install, session), builder.shutdown_command(install, session)
    limit = finishing_limit(tree_bytes(capture.scratch.tmp))

    def is_written() -> bool:
        return not builder.is_writing(launch.control(capture, builder.list_command(install), 60).output, session)

    if stop:
        launch.control(capture, stop, limit)
        # If it was writing already, stop has not waited, and a shutdown would delete the report and its stream.
        wait_until(is_written, limit, 0.2)
    if shutdown:
        launch.control(capture, shutdown, limit)
