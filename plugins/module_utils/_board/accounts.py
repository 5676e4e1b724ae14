# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The users that profilers and workloads run as."""

import contextlib
import os
import pwd
from typing import Dict, Iterator, List, NamedTuple

from .._records.finding import Refusal, bad_input, finding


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
