# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The board's side of bringing results home: wait, offer, and delete only what the controller has verified."""

import base64
import contextlib
import os
import shutil
import time
from typing import Dict, List, Optional

from .._files import MANIFEST, MIB, free_bytes, locked, read_json
from .._findings.model import Finding, Refusal
from .._paths import Paths, resolve
from .._typing import Json, TypedDict
from .accounts import account_of, acting_as, hand_to
from .orders import own_spool
from .processes import wait_until
from .spool import Batch, Spool, discard_tree, make_folder

# Small files travel inside the answer, which saves a round trip for each.
_INLINE_BYTES = 3 * MIB
_MAX_OFFERED = 100
# Each answer starts a Python on the board, beside the measurement.
_QUIET_S = 3
_HEARTBEAT_S = 30
_STALE_OUTBOX_S = 86400
_SFTP_SERVERS = ("/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server", "/usr/libexec/sftp-server")


class Offer(TypedDict):
    folder: str
    manifest: Json
    sizes: Dict[str, int]
    # Base64, by file name.
    inline: Dict[str, str]


class Standing(TypedDict):
    # The batches asked about that still run, and how many events each has had.
    running: Dict[str, int]
    events: List[str]
    offers: List[Offer]
    more: bool
    finished: List[str]
    findings: List[Finding]


def wait(paths: Paths, seen: Optional[Dict[str, int]], everything: bool, patience_s: float) -> Standing:
    """Wait a while for batches to end, then offer their results.

    `seen` names the batches to wait for, with the events already shown; None means all that run now.
    With `everything`, every finished batch's results are offered, and not only theirs.
    """
    spool = own_spool(resolve(paths))
    counts = {batch.id: 0 for batch in spool.batches() if batch.is_running()} if seen is None else seen
    batches = [spool.batch(batch_id) for batch_id in counts]
    began = time.monotonic()

    def worth_an_answer() -> bool:
        if not any(batch.is_running() for batch in batches):
            return True
        quiet = time.monotonic() - began < _QUIET_S
        return not quiet and any(len(batch.progress()["events"]) > counts[batch.id] for batch in batches)

    wait_until(worth_an_answer, min(patience_s, _HEARTBEAT_S), interval=0.05)
    standing: Standing = {"running": {}, "events": [], "offers": [], "more": False, "finished": [], "findings": []}
    for batch in batches:
        events = batch.progress()["events"]
        standing["events"] += events[counts[batch.id] :]
        if batch.is_running():
            standing["running"][batch.id] = len(events)
    if not standing["running"] or not patience_s:
        _offer(spool, spool.batches() if everything else batches, standing)
    return standing


def count_waiting(paths: Paths) -> int:
    return own_spool(resolve(paths)).waiting_count()


def _offer(spool: Spool, batches: List[Batch], standing: Standing) -> None:
    room = _INLINE_BYTES
    for batch in batches:
        try:
            if not os.path.isdir(batch.folder) or batch.is_running():
                continue
            if not batch.progress()["done"]:
                from .recovery import recover_all  # Rarely needed, and large.

                recover_all(spool)
            for name in batch.waiting_results():
                if len(standing["offers"]) == _MAX_OFFERED:
                    standing["more"] = True
                    return
                offer = _describe(os.path.join(batch.results, name), room)
                room -= sum(offer["sizes"][file] for file in offer["inline"])
                standing["offers"].append(offer)
            standing["finished"].append(batch.id)
            standing["findings"] += batch.progress()["findings"]
        except Refusal as refusal:
            standing["findings"] += refusal.findings


def _describe(folder: str, room: int) -> Offer:
    manifest = read_json(os.path.join(folder, MANIFEST)) or {}
    offer: Offer = {"folder": folder, "manifest": manifest, "sizes": {}, "inline": {}}
    for name in manifest.get("files", ()):
        path = os.path.join(folder, name)
        size = offer["sizes"][name] = os.path.getsize(path) if os.path.exists(path) else 0
        if size <= min(room, MIB):
            room -= size
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as stream:
                offer["inline"][name] = base64.b64encode(stream.read()).decode()
    return offer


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
    _clear_outbox(spool, _outbox_prefix(os.path.dirname(path)))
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


def _clear_outbox(spool: Spool, prefix: str) -> None:
    for name in os.listdir(spool.outbox):
        path = os.path.join(spool.outbox, name)
        with contextlib.suppress(OSError):
            if name.startswith(prefix) or time.time() - os.path.getmtime(path) > _STALE_OUTBOX_S:
                discard_tree(path)


def release(paths: Paths, result_ids: List[str], finished: List[str]) -> None:
    """Delete the results that are safely home, and the finished batches that have none left."""
    spool = own_spool(resolve(paths))
    with locked(spool.folder):
        for result_id in result_ids:
            batch_id, _, name = result_id.partition("/")
            batch = spool.batch(batch_id)
            if name in batch.waiting_results():
                os.unlink(os.path.join(batch.results, name, MANIFEST))
                discard_tree(os.path.join(batch.results, name))
        for batch in map(spool.batch, finished):
            _clear_outbox(spool, batch.id + "-")
            if batch.progress()["done"] and not batch.waiting_results():
                discard_tree(batch.folder)
