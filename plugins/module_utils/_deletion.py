# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Deletes a tree that the collection made, whatever a workload has put into it."""

import os
import re
import stat
from typing import List, Tuple

from ._files import read_text

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove_tree(path: str) -> List[str]:
    """It follows no link and enters no mount. Returns what had to stay: mounts, and other users' files."""
    above, name = os.path.split(os.path.abspath(path))
    try:
        parent = os.open(above, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return []
    try:
        return _remove(parent, name, path, _mount_of(parent))
    finally:
        os.close(parent)


def is_on_same_mount(path: str, tree: str) -> bool:
    """If not, deleting the tree leaves the path alone."""
    mounts = set()
    for each in (path, tree):
        descriptor = os.open(os.path.dirname(each), os.O_RDONLY | os.O_DIRECTORY)
        try:
            mounts.add(_mount_of(descriptor))
        finally:
            os.close(descriptor)
    return len(mounts) == 1


def _remove(parent: int, name: str, path: str, mount: Tuple[int, str]) -> List[str]:
    """Each step is relative to an open folder, so that swapping a folder for a link meanwhile leads nowhere."""
    try:
        status = os.lstat(name, dir_fd=parent)
        if not stat.S_ISDIR(status.st_mode):
            os.unlink(name, dir_fd=parent)
            return []
        if os.geteuid() == status.st_uid != 0 and status.st_mode & 0o500 != 0o500:
            os.chmod(name, 0o700, dir_fd=parent)
        folder = os.open(name, _FOLDER, dir_fd=parent)
        try:
            if _mount_of(folder) != mount:
                return [path]
            if status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWUSR:
                os.fchmod(folder, 0o700)
            kept = [left for entry in os.listdir(folder) for left in _remove(folder, entry, path + "/" + entry, mount)]
        finally:
            os.close(folder)
        if not kept:
            os.rmdir(name, dir_fd=parent)
        return kept
    except FileNotFoundError:
        return []
    except (OSError, RecursionError):
        return [path]


def _mount_of(descriptor: int) -> Tuple[int, str]:
    """A bind mount can have its parent's device, so Linux is also asked for the mount's id."""
    mount_id = re.search(r"mnt_id:.*", read_text("/proc/self/fdinfo/{}".format(descriptor), 4096) or "")
    # On an overlay, folders share one device. On btrfs a subvolume has its own, and is left like a mount.
    return os.fstat(descriptor).st_dev, mount_id.group() if mount_id else ""
