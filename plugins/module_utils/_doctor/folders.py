# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the folders that profiling writes to have room and can be used."""

import os
import stat
from typing import List

from .._board.accounts import Account
from .._files import MIB, free_bytes, nearest_existing
from .._paths import Paths
from .._records.finding import Finding, finding

# About what nsys and ncu take together, and what a few long captures do.
_COMFORTABLE_BYTES = 1024 * MIB
_USELESS_BYTES = 100 * MIB
# What the profilers leave in the temporary folder, where it stops the next user.
_LEFTOVERS = ("nvidia", "nvidia/nsight_systems", "nsight-compute-lock")


def check_folders(paths: Paths, has_builds: bool) -> List[Finding]:
    """Builds that are in place need no more room, and may lie on a read-only disk."""
    spool = paths["spool"]
    found = _check_room(spool, "nsight_spool_dir", "error")
    if not has_builds and _disk(paths["prefix"]) != _disk(spool):
        found += _check_room(paths["prefix"], "nsight_prefix", "warning")
    if _mounted(spool, "noexec"):
        message = "{} is on a disk mounted noexec. Jobs keep their programs and temporary files there.".format(spool)
        found.append(finding("temp_unusable", message, remedy="Point nsight_spool_dir at a disk that runs programs."))
    return found


def check_temp(folder: str, user: Account) -> List[Finding]:
    """Warnings only: jobs have a temporary folder of their own, so this concerns profiling by hand."""
    if not os.path.isdir(folder):
        faults = ["does not exist"]
    else:
        faults = ["is mounted " + option for option in ("read-only", "noexec") if _mounted(folder, option)]
        if not _open_to(user, folder):
            faults.append("cannot be written")
        if free_bytes(folder) < _USELESS_BYTES:
            faults.append("has only {} MiB free".format(free_bytes(folder) // MIB))
        faults += ["holds another user's " + name for name in _LEFTOVERS if not _open_to(user, folder + "/" + name)][:1]
    if not faults:
        return []
    message = "{} {}, so profilers started by hand can fail.".format(folder, " and ".join(faults))
    return [finding("temp_unusable", message, severity="warning")]


def _check_room(folder: str, variable: str, severity: str) -> List[Finding]:
    if _mounted(folder, "read-only"):
        return [finding("read_only", "{} ({}) is on a read-only disk.".format(folder, variable), severity=severity)]
    free = free_bytes(folder)
    if free >= _COMFORTABLE_BYTES:
        return []
    message = "{} ({}) has only {} MiB free.".format(folder, variable, free // MIB)
    return [finding("disk_space", message, severity=severity if free < _USELESS_BYTES else "warning")]


def _disk(folder: str) -> int:
    return os.stat(nearest_existing(folder)).st_dev


def _mounted(folder: str, option: str) -> bool:
    flag = {"read-only": os.ST_RDONLY, "noexec": os.ST_NOEXEC}[option]
    return bool(os.statvfs(nearest_existing(folder)).f_flag & flag)


def _open_to(user: Account, path: str) -> bool:
    """In a sticky folder the kernel refuses another user's file whatever its mode (fs.protected_regular)."""
    try:
        status = os.stat(path)
    except OSError:
        return True
    if status.st_uid == user.uid:
        return True
    shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and status.st_gid == user.gid)
    return stat.S_ISDIR(status.st_mode) and bool(shared or user.uid == 0)
