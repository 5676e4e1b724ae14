# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A root timer runs with nobody watching, so it must not run what another user can change."""

import os
import shutil
import stat
import sys
from typing import Iterator, List, Optional

from .._board.accounts import Account
from .._files import read_text
from .._records.finding import Finding, finding
from .._records.job import Job, Order
from .._tools.command import Plan

_SEARCH_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")
_MAX_LINKS = 40


def check_root_job(order: Order, plan: Plan, user: Account, spool: str) -> List[Finding]:
    ours = [sys.executable, spool, order["installs"][plan.job["tool"]]["executable"]]
    remedy = "Keep nsight_prefix, nsight_spool_dir and the board's Python in folders that root alone can write."
    findings = _check(ours, remedy)
    if user.uid == 0:
        # The board's folders mean nothing inside a container, but the hooks run outside it.
        commands = [plan.job["before"], plan.job["after"]] + [plan.workload] * (not plan.job["container"])
        findings += _check(list(_relied_on(plan.job, commands, order["search_path"])), None)
    return findings


def _check(paths: List[str], remedy: Optional[str]) -> List[Finding]:
    findings = []
    for path in sorted(set(paths)):
        weak = weakest_link(path)
        if weak:
            message = "A root timer would use {}, and another user can write {}.".format(path, weak)
            findings.append(finding("unsafe_path", message, remedy=remedy))
    return findings


def _relied_on(job: Job, commands: List[List[str]], search_path: str) -> Iterator[str]:
    cwd = job["cwd"] and os.path.expanduser(job["cwd"])
    if cwd:
        yield cwd
    for name in _SEARCH_VARIABLES:
        yield from (entry for entry in job["env"].get(name, "").split(":") if os.path.isabs(entry))
    for command in filter(None, commands):
        program = os.path.expanduser(command[0])
        if "/" not in program:
            program = shutil.which(program, path=job["env"].get("PATH", search_path)) or program
        program = os.path.join(cwd, program)
        if os.path.isabs(program):
            yield program
            yield from (read_text(program, 256) or "").partition("#!")[2].split()[:1] if _is_script(program) else ()
        # An argument may be an interpreter's script, also inside the text given to sh -c.
        for word in {*command[1:], *" ".join(command[1:]).replace(";", " ").replace("=", " ").split()}:
            path = os.path.join(cwd, word)
            if os.path.isabs(path) and os.path.isfile(path):
                yield path


def _is_script(path: str) -> bool:
    return (read_text(path, 2) or "") == "#!"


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
