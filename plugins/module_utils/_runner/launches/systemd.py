# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Talking to systemd, and quoting for it."""

import os
import re
from typing import Dict, Sequence

from ..._commands import Completed, run


def is_booted() -> bool:
    return os.path.isdir("/run/systemd/system")


def systemctl(*words: str, timeout: float = 120) -> Completed:
    """Root's systemd for root, and the user's own for anyone else."""
    env = {"XDG_RUNTIME_DIR": "/run/user/{}".format(os.geteuid()), **os.environ, "LC_ALL": "C", "TZ": "UTC"}
    scope = [] if os.geteuid() == 0 else ["--user"]
    return run(["systemctl", *scope, "--no-pager", *words], timeout=timeout, env=env)


def properties(unit: str, *names: str) -> Dict[str, str]:
    printed = systemctl("show", "--property=" + ",".join(names), "--", unit).output
    return {**dict.fromkeys(names, ""), **dict(re.findall(r"^(\w+)=(.*)$", printed, re.M))}


def quoted(word: str) -> str:
    """One word of a unit file's setting."""
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        word = word.replace(plain, escaped)
    return '"{}"'.format(word)


def command_line(words: Sequence[str]) -> str:
    """The value of an Exec setting, in which nothing is expanded."""
    return " ".join(quoted(word).replace("$", "$$") for word in words)


def lingers(user: str) -> bool:
    return os.path.exists(os.path.join("/var/lib/systemd/linger", user))
