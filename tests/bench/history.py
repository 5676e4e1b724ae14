"""How recording a run and comparing it scale with the number of runs.

The results are made up: 8 boards, 3 repeats, 60 rows in each summary. Times leave out Ansible's start.
"""

import json
import shutil
import tempfile
from pathlib import Path

from . import table

SIZES = (90, 900)
BOARDS = [f"board{number}" for number in range(8)]
TRIALS = 5


def copy_runs(results, count):
    """Copy the run `first` with hard links, which is much quicker than recording each."""
    record = json.loads((results / "first/run.json").read_text())
    for number in range(count):
        folder = results / f"copy{number:04}"
        shutil.copytree(results / "first", folder, copy_function=lambda source, copy: Path(copy).hardlink_to(source))
        (folder / "run.json").unlink()
        (folder / "run.json").write_text(json.dumps({**record, "run_id": folder.name}))


def seconds_with(results, runs):
    from ..support.made_up_results import add_run, compare_all, record, row

    summaries = [{"kernels": [row(f"kernel{rank}", 1 / rank) for rank in range(1, 61)]}] * 3
    add_run(results, "first", summaries, BOARDS)
    copy_runs(results, runs - 2)
    add_run(results, "last", summaries, BOARDS)

    def rebuild():
        (results / "history.json").unlink()
        record(results, "last")

    works = {
        "Record a run and write `index.html`": lambda: record(results, "last"),
        "The same with `history.json` deleted": rebuild,
        "`compare` with `last:7`, pages included": lambda: compare_all(results, baseline="last:7"),
    }
    return table.medians(works, TRIALS)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        few, many = (seconds_with(Path(folder, str(runs)), runs) for runs in SIZES)
    for work in few:
        growth = many[work] / few[work]
        figure = f"{few[work]:.2f} s and {many[work]:.2f} s, {growth:.1f} times"
        table.row(f"{work}, with {SIZES[0]} and {SIZES[1]} runs of 8 boards", figure, "at most 10 times", growth <= 10)
