# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Running a short command, and waiting for something to happen."""

import contextlib
import os
import signal
import time
from typing import Callable, Dict, NamedTuple, Optional, Sequence

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOT_STARTED = 127
TIMED_OUT = 124


class Completed(NamedTuple):
    status: int
    output: str


def run(
    command: Sequence[str], timeout: float = 60, env: Optional[Dict[str, str]] = None, cwd: Optional[str] = None
) -> Completed:
    """Run with no input, and stderr merged into stdout. Failing to start or to end is a status, not an exception."""
    # Most calls to a board run no command, and the import is slow.
    import subprocess

    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
    except OSError as error:
        return Completed(NOT_STARTED, "{}: {}".format(command[0], error.strerror))
    try:
        output = process.communicate(timeout=timeout)[0]
    except subprocess.TimeoutExpired:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return Completed(TIMED_OUT, "{} did not end within {:g} s".format(command[0], timeout))
    return Completed(process.returncode, output.decode("utf-8", "replace"))


def wait_until(condition: Callable[[], bool], seconds: float, interval: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True
