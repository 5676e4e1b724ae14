"""One control group for each board: its systemd needs a tree of its own, and it lists what a power cut must kill."""

import contextlib
import os
import signal
import time
from pathlib import Path

from .cache import LabError, UnavailableError


def create(name: str) -> Path:
    """Make a group below the caller's own."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    mount = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if mount is None:
        raise UnavailableError("virtual boards need a mounted cgroup2 filesystem")
    own = next(line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::"))
    group = Path(mount + own) / name
    group.mkdir()
    return group


def processes(group: Path) -> list[int]:
    found = []
    for folder, _, _ in os.walk(group):
        with contextlib.suppress(OSError):
            found += [int(pid) for pid in Path(folder, "cgroup.procs").read_text().split()]
    return sorted(pid for pid in found if pid)


def destroy(group: Path) -> None:
    """Kill the board's processes and remove the group. systemd-nspawn gets a moment to tidy up after them."""
    started = time.monotonic()
    while group.exists():
        waited = time.monotonic() - started
        if waited > 60:
            raise LabError(f"the processes in {group} do not end")
        for pid in processes(group / "payload" if waited < 3 else group):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if not processes(group):
            for folder, _, _ in os.walk(group, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
        time.sleep(0.02)
