# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The board's end of a resumable copy."""

import base64
import os
from typing import List

from .._files import locked, remove_file, require_room, sha256_of, sync
from .._records.finding import Refusal, finding


def receive(path: str, size: int, sha256: str, offset: int, chunk: bytes, durable: bool = True) -> int:
    """Add a chunk to an upload, and answer with how much of the file the board has.

    A chunk that does not start where the last one ended is dropped. The file gets its name once it is verified.
    One that is not `durable` may be damaged by a power cut, and is then sent anew.
    """
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # One board may have two names in an inventory.
    with locked(os.path.dirname(path)):
        try:
            return _append(path, size, sha256, offset, chunk, durable)
        except (Refusal, OSError):
            # Here, since on a full disk the controller's next call may not get through.
            remove_file(path + ".part")
            raise


def discard(paths: List[str]) -> None:
    """Remove what has arrived of uploads that failed."""
    for path in paths:
        remove_file(path + ".part", path)


def _append(path: str, size: int, sha256: str, offset: int, chunk: bytes, durable: bool) -> int:
    partial = path + ".part"
    if not os.path.exists(partial) and os.path.isfile(path) and sha256_of(path) == sha256:
        return size
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600), "ab") as stream:
        if stream.tell() == offset:
            require_room("The upload", os.path.dirname(path), size - offset)
            stream.write(chunk)
        held = stream.tell()
    if held < size:
        return held
    if sha256_of(partial) != sha256:
        message = "{} arrived on the board with another checksum than it left with.".format(os.path.basename(path))
        raise Refusal(finding("checksum_mismatch", message, remedy="Run the playbook again; it sends the file anew."))
    if durable:
        sync(partial)
    os.replace(partial, path)
    return size


def read(path: str, offset: int, length: int) -> str:
    with open(path, "rb") as stream:
        stream.seek(offset)
        return base64.b64encode(stream.read(length)).decode()


def checksum(path: str) -> str:
    return sha256_of(path)
