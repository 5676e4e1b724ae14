# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells when another server, such as one left from yesterday, answers in the workload's place.

It reads the kernel's tables of sockets: a connection would count as a request, and could not reach into a container.
"""

import contextlib
import os
import re
import time
from typing import Dict, FrozenSet, Iterable, Iterator, List, NamedTuple, Set

from ..._records.finding import Finding, Refusal, finding
from ..launches.launch import Launch
from ..processes import all_pids, descendants, group_members, started_at

# A workload that polls another server for work is seldom seen connected to it. But it goes on after the load.
_POLLING_S = 2
_NUMBER = re.compile(r"(?:(?<![\w.])|(?<=-p))[0-9]{2,5}(?![\w.])")
_LOCAL_ADDRESS = re.compile(r"(?:localhost|127(?:\.[0-9]+){3}|0\.0\.0\.0|\[::1\]):([0-9]{1,5})\b")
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


class Traffic(NamedTuple):
    """The TCP sockets at one moment."""

    # The two ports of each connection within the board.
    local: Set[FrozenSet[int]]
    # The ports on which other servers listen, and those of them that the workload listens on too.
    taken: Set[int]
    shared: Set[int]
    # The connections to the workload's ports, and the ports that it is connected to.
    served: Set[FrozenSet[int]]
    used: Set[int]
    # Whether it can get work in a way that leaves no trace: by UDP, or on a Unix socket.
    has_other_inputs: bool

    def contacted_since(self, earlier: "Traffic") -> Set[int]:
        """The other servers' ports that got a new connection."""
        return {port for ports in self.local - earlier.local for port in ports} & (self.taken | earlier.taken)


class OtherServers:
    """It is made before the workload starts.

    A server is another's if its socket or its process is older than the workload. A younger one counts as the
    workload's, since a daemon that it starts, or has Docker or systemd start, is no child of it.
    """

    def __init__(self, launch: Launch) -> None:
        job, ready = launch.plan.job, launch.plan.job["ready"]
        self._load = job["load"]
        # The ports that the job gives the workload, and those that the load may be meant to reach it on.
        self._own_ports = ports_in(launch.plan.workload) | ({ready["port"]} if ready and ready["port"] else set())
        spoke_itself = ready and not ready["command"]
        words = [] if spoke_itself else [*job["load"], *job["env"].values(), *(ready["command"] if ready else ())]
        self._load_ports = (self._own_ports | ports_in(words)) if job["load"] else set()
        networks = {os.getpid(), *launch.neighbours()}
        # By the inode of each listening socket, whether it is older.
        self._is_older: Dict[str, bool] = {
            item.inode: True for pid in networks for item in tcp_sockets(pid) if item.listens
        }

    def owns(self, listeners: List[Socket], workload: int) -> bool:
        """Whether any of these is not another server's."""
        return len(self._of_others(listeners, workload)) < len(listeners)

    def traffic(self, workload: int) -> Traffic:
        near = tcp_sockets(workload)
        # A container has a network of its own.
        every = {*near, *tcp_sockets(os.getpid())}
        others = self._of_others([item for item in every if item.listens], workload)
        held = held_by({workload} | descendants(workload) | group_members(workload))
        unseen = not os.access("/proc/{}/fd".format(workload), os.R_OK)
        own = [item for item in near if item.listens and item not in others and (unseen or item.inode in held)]
        own_ports = {item.port for item in own}
        return Traffic(
            local={_ports(item) for item in every if item.is_local},
            taken={item.port for item in others},
            shared={item.port for item in own for other in others if item.overlaps(other) and other in near},
            served={_ports(item) for item in near if not item.listens and own_ports & _ports(item)},
            used={item.peer_port for item in near if item.inode in held},
            has_other_inputs=bool(held & other_receivers(workload)),
        )

    def answered(self, before: Traffic, after: Traffic, command: List[str]) -> Set[int]:
        """The ports on which others were asked while the command ran, with no sign that the workload took part.

        A proxy or a broker passes the work on, and is in nobody's place.
        """
        if after.served - before.served:
            return set()
        # A connection that ends with a reset, as those of TLS and gRPC often do, leaves no trace.
        aimed_at = set(map(int, _LOCAL_ADDRESS.findall(" ".join(command)))) & after.taken
        ports = (after.contacted_since(before) | aimed_at) - before.used - after.used
        may_be_behind = any(moment.served or moment.has_other_inputs for moment in (before, after))
        return ports & self._own_ports if may_be_behind else ports

    def check_window(self, before: Traffic, workload: int) -> None:
        """Refuse a window whose work went to another server."""
        after = self.traffic(workload)
        shared = before.shared | after.shared
        if shared:
            failure = taken_by_another(shared, "shares it with the workload")
            raise Refusal({**failure, "remedy": "Stop it, perhaps with before."})
        # A closed connection does not say who made it, so only a port that the job names counts.
        ports = self.answered(before, after, self._load) & self._load_ports
        if ports:
            time.sleep(_POLLING_S)
            ports -= self.traffic(workload).contacted_since(after)
        if ports:
            raise Refusal(taken_by_another(ports, "answered the load"))

    def _of_others(self, listeners: List[Socket], workload: int) -> List[Socket]:
        unknown = {item.inode for item in listeners} - set(self._is_older)
        if unknown:
            began = started_at(workload)
            older = held_by(pid for pid in all_pids() if started_at(pid) < began)
            self._is_older.update({inode: inode in older for inode in unknown})
        # systemd may hand the workload a socket of its own.
        handed = held_by([workload]) if listeners else set()
        return [item for item in listeners if self._is_older[item.inode] and item.inode not in handed]


def ports_in(words: Iterable[str]) -> Set[int]:
    """The numbers in a command that could be ports."""
    return set(map(int, _NUMBER.findall(" ".join(words))))


def taken_by_another(ports: Set[int], deed: str) -> Finding:
    message = "Another program listens on port {}, and {}."
    return finding("port_taken", message.format(" or ".join(map(str, sorted(ports))), deed))


def _ports(connection: Socket) -> FrozenSet[int]:
    return frozenset((connection.port, connection.peer_port))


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


def _rows(pid: int, *tables: str) -> Iterator[List[str]]:
    for table in tables:
        with contextlib.suppress(OSError), open("/proc/{}/net/{}".format(pid, table), encoding="latin-1") as stream:
            stream.readline()
            yield from (line.split() for line in stream)
