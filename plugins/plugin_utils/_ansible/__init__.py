# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lets a play finish when its output cannot be written, as after `| head -1`.

What a task prints is written by the thread of Ansible's that also receives the tasks' results. An OSError ends that
thread in silence, and the play then waits for ever.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TextIO


def _outlive_closed_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        for name in ("write", "flush"):
            setattr(stream, name, _discarding(stream, getattr(stream, name)))


def _discarding(stream: TextIO, method: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: str) -> object:
        try:
            return method(*arguments)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
            if not isinstance(error, BrokenPipeError):
                sys.stderr.write(f"The play goes on, but its output is lost: {error.strerror}.\n")
            return method(*arguments)

    return call


# Ansible imports an action in its main process before it starts the task, which is the only chance to act there.
_outlive_closed_output()
