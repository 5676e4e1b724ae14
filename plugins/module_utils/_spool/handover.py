# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hands a result's files to the login user, and deletes only what the controller has verified."""

import contextlib
import os
import shutil
import time
from typing import List, Optional

from .._board.accounts import account_of, acting_as, hand_to
from .._deletion import remove_tree
from .._files import MIB, free_bytes, locked, make_folder, names_like
from .._paths import Paths, resolve
from .._records.finding import Finding
from .._typing import TypedDict
from .batch import BATCH_NAME, left_behind
from .spool import Spool, own_spool

_STALE_OUTBOX_S = 86400
_SFTP_SERVERS = ("/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server", "/usr/libexec/sftp-server")


def expose(paths: Paths, path: str, offset: int, length: int, became: bool) -> Optional[str]:
    """Put a file, or a range of it, where the login user's sftp can read it. None if that cannot be done.

    The spool stays root's: the login user gets a folder of its own with a hard link in it.
    """
    spool = own_spool(resolve(paths))
    login = os.environ.get("SUDO_UID", "") if became else ""
    has_server = shutil.which("scp") or any(map(os.path.exists, _SFTP_SERVERS))
    whole = offset == 0 and length >= os.path.getsize(path)
    if not has_server or (became and not (login and os.geteuid() == 0)):
        return None
    if not whole and free_bytes(spool.folder) < 2 * length:
        return None
    clear_outbox(spool, _outbox_prefix(os.path.dirname(path)))
    folder = make_folder(os.path.join(spool.outbox, _outbox_prefix(os.path.dirname(path)) + os.urandom(4).hex()), 0o700)
    handed = os.path.join(folder, "file")
    if whole:
        os.link(path, handed)
    else:
        _copy_range(path, handed, offset, length)
    hand_to(account_of(login), folder)
    with acting_as(account_of(login)):
        return handed if os.access(handed, os.R_OK, effective_ids=True) else None


def _copy_range(source: str, target: str, offset: int, length: int) -> None:
    with open(source, "rb") as content, open(target, "wb") as copy:
        content.seek(offset)
        for start in range(0, length, MIB):
            copy.write(content.read(min(MIB, length - start)))


def _outbox_prefix(path: str) -> str:
    """The id of the batch that holds the path."""
    return path.rpartition("/batches/")[2].partition("/")[0] + "-"


def clear_outbox(spool: Spool, prefix: str) -> None:
    for name in names_like(spool.outbox, BATCH_NAME + "-[0-9a-f]{8}"):
        path = os.path.join(spool.outbox, name)
        with contextlib.suppress(OSError):
            if name.startswith(prefix) or time.time() - os.path.getmtime(path) > _STALE_OUTBOX_S:
                remove_tree(path)


class Released(TypedDict):
    changed: bool
    findings: List[Finding]


def release(paths: Paths, result_ids: List[str], finished: List[str]) -> Released:
    """Delete the results that are safely home, and the finished batches that have none left."""
    spool = own_spool(resolve(paths))
    answer: Released = {"changed": bool(result_ids), "findings": []}
    with locked(spool.folder):
        for result_id in result_ids:
            batch_id, _, name = result_id.partition("/")
            batch = spool.batch(batch_id)
            if name in batch.waiting_results():
                batch.discard_result(name)
        for batch in map(spool.batch, finished):
            clear_outbox(spool, batch.id + "-")
            if batch.progress()["done"] and not batch.waiting_results():
                kept = batch.discard()
                answer["changed"] |= not kept
                answer["findings"] += left_behind(kept)
    return answer
