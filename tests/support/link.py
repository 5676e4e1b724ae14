"""A TCP link to a board's sshd that a test can cut, or silence."""

import contextlib
import socket
import threading


class Link:
    def __init__(self, port):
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
                    for ends in ((near, far), (far, near)):
                        threading.Thread(target=self._carry, args=ends, daemon=True).start()
                    continue
                near.close()

    def _carry(self, source, target):
        with contextlib.suppress(OSError):
            while block := source.recv(1 << 18):
                if not self.silent:
                    target.sendall(block)
        with contextlib.suppress(OSError):
            if not self.silent:
                target.shutdown(socket.SHUT_RDWR)
