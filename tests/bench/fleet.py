"""setup with nothing to do, on a small fleet and a large one. Each board is a container of its own."""

import contextlib
import re
import time
from pathlib import Path

from ..lab.board import Board
from ..lab.builds import Builds
from ..support import main_job
from ..support.processes import descendants
from .controller import controller
from .table import medians, row

SIZES = (5, 50)
TRIALS = 3


def measure():
    seconds, memory = [], []
    with contextlib.ExitStack() as stack:
        boards = []
        user = stack.enter_context(controller())
        for size in SIZES:
            while len(boards) < size:
                boards.append(Board("bookworm", f"board{len(boards)}"))
                stack.callback(boards[-1].destroy)
                boards[-1].start()
            user.inventory(boards, **main_job.variables(Builds()))
            # These boards share one machine, whose cores would not finish 50 smoke profiles within their time limit.
            user.play("setup", args=["--forks", "4"])
            user.ping()
            took = medians({"ping": user.ping, "setup": lambda: user.set_up(changed=False)}, TRIALS)
            pings = took["setup"] / took["ping"]
            figure = f"{took['setup']:.2f} s, {pings:.2f} pings of {took['ping']:.2f} s"
            row(f"`setup` with nothing to do on {size} boards", figure, "at most 2 pings", pings <= 2)
            seconds.append(took["setup"])
            memory.append(peak_mib(user))
    limit = SIZES[1] / SIZES[0]
    for what, (few, many), unit in (("time", seconds, "{:.1f} s"), ("controller memory", memory, "{:.0f} MiB")):
        figure = f"{unit.format(few)} to {unit.format(many)}, {many / few:.1f} times"
        row(f"From {SIZES[0]} to {SIZES[1]} boards: {what}", figure, f"at most {limit:.0f} times", many <= limit * few)


def peak_mib(user):
    """The most that ansible-playbook, its workers and their ssh clients held together, shared pages counted once."""
    process, peak = user.start("setup"), 0
    with contextlib.closing(process.stdout):
        while process.poll() is None:
            peak = max(peak, sum(map(_proportional_kib, descendants(process.pid))))
            time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1024


def _proportional_kib(pid):
    with contextlib.suppress(OSError, TypeError):
        return int(re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[1])
    return 0
