# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns the controller's jobs into an order for this board."""

import os
import sys
from typing import Dict, List, Optional

from .._board.users import login_name
from .._paths import SYSTEM, Paths
from .._records.build import Install
from .._records.job import Job, Order, Policy
from .._spool.spool import Spool
from .._store.builds import current

# JetPack keeps trtexec and the CUDA tools off the PATH.
_NVIDIA_FOLDERS = ("/usr/local/cuda/bin", "/usr/src/tensorrt/bin")


def new_order(paths: Paths, jobs: List[Job], policy: Policy, trigger: str, run_id: Optional[str]) -> Order:
    installs: Dict[str, Install] = {}
    for tool in sorted({job["tool"] for job in jobs}):
        # What root installed serves every user.
        install = current(paths["prefix"], tool) or (current(SYSTEM["prefix"], tool) if os.geteuid() else None)
        if install:
            installs[tool] = install
    folders = [*os.environ["PATH"].split(os.pathsep), *_NVIDIA_FOLDERS]
    return {
        "jobs": jobs,
        "policy": policy,
        "installs": installs,
        "search_path": os.pathsep.join(dict.fromkeys(filter(os.path.isabs, folders))),
        "login_user": login_name(),
        "trigger": trigger,
        "run_id": run_id,
        "due": None,
        "sequence": 0,
    }


def runner_command(runner: str, verb: str, spool: Spool, *names: str) -> List[str]:
    # Python 3.6 takes its file name encoding from the locale.
    return ["/usr/bin/env", "LC_ALL=C.UTF-8", sys.executable, "-I", "-S", runner, verb, spool.folder, *names]
