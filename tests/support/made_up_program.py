"""A made-up program's capture, read by the product's own analysis."""

import itertools
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.layout import open_run

from .analysing import summary_of
from .made_up_capture import MS, Capture
from .made_up_results import record, write_result

START_UP_MS = 600


class Part(NamedTuple):
    """The parts inside it, and work of `ms`. With no name it has no range. {} in a name is the round's number."""

    name: str
    ms: float
    calls: int = 1
    inside: tuple = ()


class Program(NamedTuple):
    """It loads, and then loops: for so many `rounds`, or until it is stopped after `seconds`."""

    loop: tuple
    rounds: int = 20
    seconds: float = 0
    loading: tuple = ()
    closing: tuple = ()
    # The range around all of it.
    main: str = ""
    # It does nothing after these rounds.
    hangs_after: int = 10**9


def run_once(program, draw, scatter=0.005):
    """The summary, and the manifest's fields."""
    capture, pace = Capture(), draw.gauss(1, scatter)
    end = program.seconds * 1000 * MS or float("inf")

    def work(parts, now, number):
        for part in parts:
            for _ in range(part.calls):
                start, own = now, round(part.ms * MS * pace * draw.gauss(1, scatter))
                now = work(part.inside, now + own + 1000, number) + 1000
                if part.name and now <= end:
                    capture.range(part.name.replace("{}", str(number)), start, now)
        return now

    now = work(program.loading, MS, 0)
    rounds = itertools.count() if program.seconds else range(program.rounds)
    for number in itertools.islice(rounds, program.hangs_after):
        now = work(program.loop, now, number)
        if now > end:
            break
    now = round(end) if program.seconds else work(program.closing, now, 0)
    if program.main:
        capture.range(program.main, 0, now)
    with tempfile.TemporaryDirectory() as folder:
        summary = summary_of(str(capture.write(Path(folder, "report.sqlite"))), folder).document()
    return summary, {"duration_s": (now / MS + draw.gauss(START_UP_MS, 15)) / 1000, "stopped": bool(program.seconds)}


def add_program(results, run_id, program, repeats=3, draw=None, first=1, **manifest):
    draw = draw or random.Random(run_id)
    open_run(results, run_id, {})
    for number in range(first, first + repeats):
        summary, fields = run_once(program, draw)
        write_result(results, run_id, [summary], first=number, **{**fields, **manifest})
    record(results, run_id)
