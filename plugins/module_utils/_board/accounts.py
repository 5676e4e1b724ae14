# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The users that profilers and workloads run as, and what they may do with the GPU's and the kernel's counters."""

import contextlib
import os
import pwd
import re
from typing import Dict, Iterator, List, NamedTuple

from .._files import read_text
from .._records.finding import Refusal, bad_input, finding

_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38
# Prints what `of_process` reads, in any container.
SHOW_OWN = "cat /proc/self/status /proc/self/uid_map"


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    home: str


def own_account() -> Account:
    try:
        entry = pwd.getpwuid(os.geteuid())
    except KeyError:
        return Account(str(os.geteuid()), os.geteuid(), os.getegid(), os.path.expanduser("~"))
    return Account(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


def account_of(user: str) -> Account:
    """The account of a name or number; our own for an empty one. Only root may ask for another's."""
    if not user:
        return own_account()
    try:
        entry = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
    except KeyError:
        raise bad_input("The board has no user {!r}.".format(user), "Correct the job's run_as.") from None
    if os.geteuid() not in (0, entry.pw_uid):
        raise Refusal(finding("needs_privileges", "Only root can run a workload as {}.".format(user)))
    return Account(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


def is_other(account: Account) -> bool:
    return account.uid != os.getuid()


def login_variables(account: Account) -> Dict[str, str]:
    return {"HOME": account.home, "USER": account.name, "LOGNAME": account.name}


def hand_to(account: Account, path: str) -> None:
    if is_other(account):
        os.chown(path, account.uid, account.gid, follow_symlinks=False)


def groups_of(account: Account) -> List[int]:
    return os.getgrouplist(account.name, account.gid)


@contextlib.contextmanager
def acting_as(account: Account) -> Iterator[None]:
    """Touch files with this user's rights, so that a link in the user's folder cannot lead root astray."""
    if not is_other(account):
        yield
        return
    own_groups, own_gid = os.getgroups(), os.getegid()
    os.setgroups(groups_of(account))
    os.setegid(account.gid)
    os.seteuid(account.uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_gid)
        os.setgroups(own_groups)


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
