# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One profiled run of a workload, with nothing left running afterwards."""

import os
from typing import List, Tuple

from .._tools.registry import launcher_of
from .processes import descendants, sweep
from .supervision import Ending, Supervisor
from .venue import Capture, Venue


def record(capture: Capture, venue: Venue, supervisor: Supervisor, folder: str) -> Tuple[List[str], Ending]:
    """Run it, and leave its report in the folder. Returns the command line and how it ended."""
    launcher = launcher_of(capture.install["tool"])
    output = os.path.join(capture.scratch.out, "report")
    earlier = descendants(os.getpid())
    try:
        command = venue.start(capture, launcher.command(capture.install, capture.plan, capture.session, output))
        ending = supervisor.watch()
    finally:
        closing = venue.close(capture.session)
        sweep(spare=earlier)
    capture.scratch.harvest(launcher.report_suffixes, folder)
    return command, ending._replace(findings=ending.findings + closing)
