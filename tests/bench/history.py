"""How recording a run and comparing it scale with the number of runs. Run: python -m tests.bench.history

The results are made up: 8 boards, 3 repeats, 60 rows in each summary. Times leave out Ansible's start.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ..support.checkout import collections_path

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


def median_seconds(work):
    times = []
    for _ in range(TRIALS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure(results, runs):
    from ..support.made_up_results import add_run, compare_all, record, row

    summaries = [{"kernels": [row(f"kernel{rank}", 1 / rank) for rank in range(1, 61)]}] * 3
    add_run(results, "first", summaries, BOARDS)
    copy_runs(results, runs - 2)
    add_run(results, "last", summaries, BOARDS)

    def rebuild():
        (results / "history.json").unlink()
        record(results, "last")

    return {
        "Record a run and write `index.html`": median_seconds(lambda: record(results, "last")),
        "The same with `history.json` deleted": median_seconds(rebuild),
        "`compare` with `last:7`, pages included": median_seconds(lambda: compare_all(results, baseline="last:7")),
    }


def main():
    sys.path.insert(0, str(collections_path()))
    with tempfile.TemporaryDirectory() as folder:
        few, many = (measure(Path(folder, str(runs)), runs) for runs in SIZES)
    for work in few:
        figures = f"{few[work]:.2f} s and {many[work]:.2f} s ({many[work] / few[work]:.1f} times)"
        print(f"| {work}, with {SIZES[0]} and {SIZES[1]} runs of 8 boards | at most 10 times | {figures} |")


if __name__ == "__main__":
    main()
