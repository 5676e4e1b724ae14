"""The processes that a test started, by id."""

import contextlib
import os
import signal
from pathlib import Path


def descendants(pid):
    """The process and all below it."""
    children = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, task.read_text().split())
    return [pid, *(descendant for child in children for descendant in descendants(child))]


def kill_controller(process):
    """As a power cut would. Since core 2.19 each worker has a session of its own, and outlives its playbook's group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGSTOP)
    for pid in descendants(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
