# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Resumable, verified copies to a board."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...module_utils._api import chunks
from ...module_utils._files import MIB
from ...module_utils._records.finding import Refusal, bad_input
from .board import RemoteBoard, Unreachable

CHUNK_BYTES = 24 * MIB
# On a fast link, starting a call takes as long as sending a small chunk.
_LARGE_CHUNK_BYTES = 72 * MIB
_QUICK_S = 1.5


@contextlib.contextmanager
def removed_on_failure(board: RemoteBoard, destinations: list[str]) -> Iterator[None]:
    """Only a lost connection leaves what has arrived, for the next run to go on from."""
    try:
        yield
    except Unreachable:
        raise
    except (Refusal, OSError):
        with contextlib.suppress(Refusal):
            board.call(chunks.discard, paths=destinations)
        raise


def upload(
    board: RemoteBoard,
    source: Path,
    destination: str,
    sha256: str,
    progress: Callable[[int, int], None],
    durable: bool = True,
) -> None:
    """Leave the file at the destination, mode 600 and owned by the become user, or raise a Refusal."""
    size = source.stat().st_size
    offset, length = 0, CHUNK_BYTES
    with removed_on_failure(board, [destination]), source.open("rb") as stream:
        while True:
            stream.seek(offset)
            chunk = stream.read(min(length, size - offset))
            if size and not chunk:
                raise bad_input(f"{source} shrank while it was being sent.", "Run again once it is complete.")
            began = time.monotonic()
            offset = board.call(
                chunks.receive, path=destination, size=size, sha256=sha256, offset=offset, chunk=chunk, durable=durable
            )
            if offset >= size:
                return
            progress(offset, size)
            length = _LARGE_CHUNK_BYTES if time.monotonic() - began < _QUICK_S else CHUNK_BYTES
