# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The person who logged in, whether or not the playbook became root."""

import os
import pwd
import re
import stat
from typing import List, NamedTuple

from .._commands import SYSTEM_PATH
from .._elf.sysroot import Sysroot
from .accounts import Account, acting_as

_LOGIN_PATH = "/usr/local/bin:/usr/bin:/bin"
_PATH_LINE = r"""^\s*(?:export\s+)?PATH=([^\s;#]+)"""


class User(NamedTuple):
    uid: int
    gid: int
    home: str


def login_user() -> User:
    sudo_uid = os.environ.get("SUDO_UID", "")
    uid = int(sudo_uid) if sudo_uid.isdigit() and os.geteuid() == 0 else os.geteuid()
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        return User(uid, os.getegid(), os.path.expanduser("~"))
    return User(uid, entry.pw_gid, entry.pw_dir)


def login_name() -> str:
    """Empty if the playbook did not become root."""
    return os.environ.get("SUDO_USER", "") if login_user().uid != os.geteuid() else ""


def own_folders(account: Account) -> List[str]:
    """Where the user's terminal looks for programs. pip puts them in the first."""
    with acting_as(account):
        return [os.path.join(account.home, ".local/bin"), *shell_path(Sysroot(), User(*account[1:]))]


def may_run(path: str) -> bool:
    """Whether only root and the login user can change a program. Running another user's would lend them our rights."""
    user, path = login_user(), os.path.realpath(path)
    place = path
    while True:
        try:
            status = os.stat(place)
        except OSError:
            return False
        shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and status.st_gid not in (0, user.gid))
        guarded = stat.S_ISDIR(status.st_mode) and status.st_mode & stat.S_ISVTX and place != os.path.dirname(path)
        if status.st_uid not in (0, user.uid) or (shared and not guarded):
            return False
        if place == "/":
            return True
        place = os.path.dirname(place)


def shell_path(files: Sysroot, user: User) -> List[str]:
    """The PATH of the user's terminal, as far as plain assignments tell. Start-up files are read and never run."""
    scripts = ["/etc/profile.d/" + name for name in files.names("/etc/profile.d") if name.endswith(".sh")]
    scripts += [os.path.join(user.home, name) for name in (".bashrc", ".profile", ".bash_profile")]
    path = SYSTEM_PATH if user.uid == 0 else _LOGIN_PATH
    for script in ["/etc/environment", *scripts]:
        for value in re.findall(_PATH_LINE, files.text(script), re.MULTILINE):
            value = re.sub(r"\$\{PATH:\+([^{}]*(?:\{PATH\})?[^{}]*)\}", r"\1", re.sub("[\"']", "", value))
            value = re.sub(r"\$\{(\w+)\}", r"$\1", value).replace("$HOME", user.home).replace("~/", user.home + "/")
            if value.startswith("/") or "$PATH" in value:
                path = ":".join(_folders(value.replace("$PATH", path)))
    return _folders(path)


def sudo_path(files: Sysroot) -> List[str]:
    """sudo's secure_path. Only root can read it, so other users get the distributions' default."""
    policy = "\n".join(
        map(files.text, ["/etc/sudoers", *("/etc/sudoers.d/" + n for n in files.names("/etc/sudoers.d"))])
    )
    paths = re.findall(r'^\s*Defaults\s+secure_path\s*=\s*"?([^"\s]+)', policy, re.MULTILINE)
    return _folders(paths[-1] if paths else SYSTEM_PATH)


def _folders(path: str) -> List[str]:
    return list(dict.fromkeys(folder for folder in path.split(":") if folder.startswith("/") and "$" not in folder))
