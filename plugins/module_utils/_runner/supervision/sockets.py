# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads the kernel's tables of sockets: a connection would count as a request, and could not reach into a container."""

import contextlib
import os
import re
from typing import Iterable, Iterator, List, NamedTuple, Set

_LISTEN = "0A"
_ACCEPTS = "00010000"
# As the kernel prints them: the start of an IPv4 address in an IPv6 socket; any address; 127.x.x.x or ::1.
_MAPPED = "0000000000000000FFFF0000"
_ANY = re.compile("0+")
_LOOPBACK = re.compile(".{6}7F|0{24}01000000")


class Socket(NamedTuple):
    address: str
    port: int
    peer_address: str
    peer_port: int
    listens: bool
    # "0" for a connection that has been closed. It stays in the table for a minute.
    inode: str

    @property
    def is_local(self) -> bool:
        """Whether it is a connection with both ends on this board."""
        return not self.listens and (self.address == self.peer_address or bool(_LOOPBACK.fullmatch(self.peer_address)))

    def overlaps(self, other: "Socket") -> bool:
        addresses = {self.address, other.address}
        return self.port == other.port and (len(addresses) == 1 or any(map(_ANY.fullmatch, addresses)))


def tcp_sockets(pid: int) -> List[Socket]:
    """All in the network of that process."""
    found = []
    for row in _rows(pid, "tcp", "tcp6"):
        (address, port), (peer, peer_port) = (end.replace(_MAPPED, "").split(":") for end in row[1:3])
        found.append(Socket(address, int(port, 16), peer, int(peer_port, 16), row[3] == _LISTEN, row[9]))
    return found


def other_receivers(pid: int) -> Set[str]:
    """The inodes of the UDP sockets in that network, and of the Unix sockets that listen on a path."""
    paths = {row[6] for row in _rows(pid, "unix") if row[3:4] == [_ACCEPTS] and row[7:] and row[7][0] != "@"}
    return paths | {row[9] for row in _rows(pid, "udp", "udp6")}


def held_by(pids: Iterable[int]) -> Set[str]:
    """The inodes of their sockets. Only root can see those of another user."""
    targets = []
    for pid in pids:
        folder = "/proc/{}/fd/".format(pid)
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                with contextlib.suppress(OSError):
                    targets.append(os.readlink(folder + name))
    return {target[len("socket:[") : -1] for target in targets if target.startswith("socket:[")}


def shows_sockets(pid: int) -> bool:
    return os.access("/proc/{}/fd".format(pid), os.R_OK)


def _rows(pid: int, *tables: str) -> Iterator[List[str]]:
    for table in tables:
        with contextlib.suppress(OSError), open("/proc/{}/net/{}".format(pid, table), encoding="latin-1") as stream:
            stream.readline()
            yield from (line.split() for line in stream)
