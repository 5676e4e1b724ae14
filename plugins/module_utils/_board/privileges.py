# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the user who runs a profiler may do with the GPU's counters and the kernel's."""

import os
import re
from typing import NamedTuple

from .._files import read_text

_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38
# Prints what `of_process` reads, in any container.
SHOW_OWN = "cat /proc/self/status /proc/self/uid_map"


class Privileges(NamedTuple):
    # CAP_SYS_ADMIN, which the driver asks for.
    administer: bool
    monitor: bool
    # For a profiler that does not run as the play's user: a sentence to append on who it runs as, and a remedy.
    runs_as: str = ""
    remedy: str = ""


def of_process(status: str, runs_as: str = "", remedy: str = "") -> Privileges:
    """From a process's status and uid_map. In a user namespace, capabilities count for nothing with the driver."""
    match = re.search(r"^CapEff:\s*([0-9a-f]+)", status, re.MULTILINE)
    mapped = re.search(r"^ +[0-9]+ +[0-9]+ +([0-9]+)$", status, re.MULTILINE)
    mask = int(match.group(1), 16) if match and (not mapped or mapped.group(1) == "4294967295") else 0
    administer = bool(mask >> _CAP_SYS_ADMIN & 1)
    return Privileges(administer, administer or bool(mask >> _CAP_PERFMON & 1), runs_as, remedy)


def own_privileges() -> Privileges:
    """Root in a container may lack them."""
    status = read_text("/proc/self/status")
    return of_process(status) if status else Privileges(os.geteuid() == 0, os.geteuid() == 0)
