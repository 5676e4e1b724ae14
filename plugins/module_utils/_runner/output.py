# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keeps the start and the end of what a workload prints. nsys would store all of it in the report."""

import collections
import contextlib
import fcntl
import os
import select
import threading
from typing import Deque, List

from .._files import MIB
from .._records.finding import Finding, finding

KEPT_BYTES = 4 * MIB
_F_SETPIPE_SZ = 1031


class OutputLog:
    """Drains a FIFO into a log file until it is closed."""

    def __init__(self, fifo: str, path: str) -> None:
        # Open for writing too, so that reads block between writers instead of ending.
        self._pipe = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._pipe, _F_SETPIPE_SZ, MIB)
        self._log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self._wake_reader, self._wake_writer = os.pipe()
        self._total = 0
        self._tail: Deque[bytes] = collections.deque()
        self._tail_bytes = 0
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def close(self) -> List[Finding]:
        os.write(self._wake_writer, b".")
        self._thread.join()
        dropped = self._total - KEPT_BYTES - self._tail_bytes
        if dropped > 0:
            self._write("\n[{} bytes left out]\n".format(dropped).encode())
        self._write(b"".join(self._tail))
        for descriptor in (self._pipe, self._log, self._wake_reader, self._wake_writer):
            os.close(descriptor)
        message = "The workload printed {} MiB; output.log keeps the first and last {} MiB."
        return [finding("output_shortened", message.format(self._total // MIB, KEPT_BYTES // MIB))] * (dropped > 0)

    def _drain(self) -> None:
        closing = False
        while not closing:
            closing = self._wake_reader in select.select([self._pipe, self._wake_reader], [], [])[0]
            with contextlib.suppress(BlockingIOError):
                self._keep(os.read(self._pipe, MIB))

    def _keep(self, block: bytes) -> None:
        room = max(0, KEPT_BYTES - self._total)
        self._total += len(block)
        self._write(block[:room])
        if len(block) > room:
            self._tail.append(block[room:])
            self._tail_bytes += len(block) - room
            while self._tail_bytes - len(self._tail[0]) >= KEPT_BYTES:
                self._tail_bytes -= len(self._tail.popleft())

    def _write(self, block: bytes) -> None:
        # A full disk is reported by the supervisor; the pipe must keep draining.
        with contextlib.suppress(OSError):
            os.write(self._log, block)
