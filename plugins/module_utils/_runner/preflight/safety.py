# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A root timer runs with nobody watching, so it must not run what another user can change."""

import os
import stat
import sys
from typing import Dict, List, Optional

from ..._board.accounts import Account
from ..._paths import expand
from ..._records.finding import Finding, finding
from ..._records.job import Order
from ..._tools.command import Plan
from .dependencies import Dependencies

_MAX_LINKS = 40
_MAX_NAMED = 5


def check_root_job(order: Order, plan: Plan, user: Account, spool: str) -> List[Finding]:
    job = plan.job
    install = order["installs"].get(job["tool"])
    ours = [sys.executable, spool] + ([install["executable"]] if install else [])
    remedy = "Keep nsight_prefix, nsight_spool_dir and the board's Python in folders that root alone can write."
    findings = _check(ours, remedy)
    if user.uid == 0:
        dependencies = Dependencies(expand(job["cwd"]) if job["cwd"] else "", job["env"], order["search_path"])
        # The board's folders mean nothing inside a container, but the hooks run outside it.
        commands = [job["before"], job["after"]] + [plan.workload] * (not job["container"])
        if not (job["container"] and job["container"]["load_inside"]):
            commands += [job["load"], job["ready"]["command"] if job["ready"] else []]
        for command in commands:
            dependencies.add_command(command)
        findings += _check(dependencies.paths(), None)
        if dependencies.unchecked:
            message = "A root timer runs {}, and the collection cannot check {}.".format(
                job["name"], dependencies.unchecked[0]
            )
            findings.append(finding("unchecked_command", message))
    return findings


def _check(paths: List[str], remedy: Optional[str]) -> List[Finding]:
    findings: Dict[str, Finding] = {}
    for path in sorted(set(paths)):
        weak = weakest_link(path)
        if weak:
            message = "A root timer would use {}, and another user can write {}.".format(path, weak)
            findings.setdefault(weak, finding("unsafe_path", message, remedy=remedy))
    return list(findings.values())[:_MAX_NAMED]


def weakest_link(path: str) -> Optional[str]:
    """The first file or folder on the way to the path, through every link, that is not root's alone."""
    pending = path.split("/")
    here = "/"
    links = 0
    while pending and links < _MAX_LINKS:
        step = os.path.normpath(os.path.join(here, pending.pop(0)))
        try:
            status = os.lstat(step)
        except OSError:
            break
        is_link = stat.S_ISLNK(status.st_mode)
        # Others cannot replace root's entries in a sticky folder, so passing through one is safe.
        if status.st_uid != 0 or (not is_link and _others_write(status) and not status.st_mode & stat.S_ISVTX):
            return step
        if is_link:
            links += 1
            target = os.readlink(step)
            pending = target.split("/") + pending
            here = "/" if os.path.isabs(target) else here
        else:
            here = step
    return here if _others_write(os.lstat(here)) else None


def _others_write(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and status.st_gid != 0))
