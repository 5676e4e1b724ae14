"""A TCP link to a board's sshd that a test can cut, silence or slow down."""

import contextlib
import math
import queue
import socket
import threading
import time

_BLOCKS_IN_FLIGHT = 64


class Link:
    def __init__(self, port, round_trip_s=0, bits_per_s=math.inf):
        """The rate is for each direction. Nothing is lost, and TCP's slow start is not imitated."""
        self._delay_s, self._bytes_per_s = round_trip_s / 2, bits_per_s / 8
        self.bytes_to_board = 0
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.silent = False
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def host_vars(self, board):
        variables = board.host_vars()
        alias = f" -oHostKeyAlias=[127.0.0.1]:{board.port}"
        return {
            **variables,
            "ansible_port": self.port,
            "ansible_ssh_common_args": variables["ansible_ssh_common_args"] + alias,
        }

    def cut(self):
        while self._sockets:
            with contextlib.suppress(OSError), self._sockets.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                self._sockets.append(near)
                with contextlib.suppress(OSError):
                    self._sockets.append(far := socket.create_connection(self._target))
                    for source, target in ((near, far), (far, near)):
                        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        in_flight = queue.Queue(_BLOCKS_IN_FLIGHT)
                        threading.Thread(
                            target=self._take, args=(source, in_flight, target is far), daemon=True
                        ).start()
                        threading.Thread(target=self._deliver, args=(in_flight, target), daemon=True).start()
                    continue
                near.close()

    def _take(self, source, in_flight, to_board):
        busy_until = 0
        with contextlib.suppress(OSError):
            while block := source.recv(1 << 18):
                if to_board:
                    self.bytes_to_board += len(block)
                busy_until = max(busy_until, time.monotonic()) + len(block) / self._bytes_per_s
                in_flight.put((busy_until + self._delay_s, block))
        in_flight.put(None)

    def _deliver(self, in_flight, target):
        for due, block in iter(in_flight.get, None):
            if (wait := due - time.monotonic()) > 0:
                time.sleep(wait)
            with contextlib.suppress(OSError):
                if not self.silent:
                    target.sendall(block)
        with contextlib.suppress(OSError):
            if not self.silent:
                target.shutdown(socket.SHUT_RDWR)
