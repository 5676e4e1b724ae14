# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One profiled run of a workload, with nothing left running afterwards."""

import contextlib
import os
from typing import Callable, List, TypeVar

from ..._files import read_text, remove_file
from ..._records.finding import Refusal, finding
from ..._tools.registry import command_builder_of
from ..._wording import end_of
from ..launches.launch import Capture, Launch
from ..processes import descendants, sweep
from .supervisor import Ending, Supervisor

_START_ATTEMPTS = 3

Value = TypeVar("Value")


class FalseStart(Refusal):
    """The profiler failed by chance, and the workload has not run."""


def despite_false_starts(attempt: Callable[[], Value]) -> Value:
    """Each attempt needs a session name of its own: nsys 2022.4 refuses a recent one."""
    for _ in range(_START_ATTEMPTS - 1):
        with contextlib.suppress(FalseStart):
            return attempt()
    return attempt()


def record(capture: Capture, launch: Launch, supervisor: Supervisor, started: Callable[[List[str]], None]) -> Ending:
    """Run it, and leave its report in the scratch folder. `started` is told the command line."""
    builder = command_builder_of(capture.install["tool"])
    output = os.path.join(capture.scratch.out, "report")
    # What a false start said must not count against this attempt.
    remove_file(capture.log)
    earlier = descendants(os.getpid())
    try:
        started(launch.start(capture, builder.command(capture.install, capture.plan, capture.session, output)))
        ending = supervisor.watch()
    finally:
        closing = launch.close(capture)
        sweep(spare=earlier)
    # Asked only after the sweep, since an agent that was cut off may still start the workload.
    if capture.scratch.workload_pid() is None and not closing:
        said = (read_text(capture.log) or "").strip()
        if builder.lost_agent(said):
            message = "The profiler lost its agent before the workload started, {} times.".format(_START_ATTEMPTS)
            raise FalseStart(finding("agent_lost", message, evidence=end_of(said, 1000)))
    return ending._replace(findings=ending.findings + closing)
