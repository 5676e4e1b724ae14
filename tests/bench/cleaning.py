"""What cleaning a report costs, against `nsys export` of the same report. Each figure is the median of five runs."""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from ..lab.board import Board
from ..lab.builds import Builds
from ..support.checkout import CHECKOUT
from ..support.main_job import WORKLOAD
from .summary import cpu_seconds
from .table import row

SAMPLE = "nsys/2024.5-jetson-orin-kernels-nvtx-graphs.nsys-rep"
RUNS = 5
MEMORY_LIMIT_MIB = 200
# A task has imported the code already, so that is not timed. The peak is the whole process's.
_CLEAN = """
import re, sys, time
from pathlib import Path
from plugins.plugin_utils._cleaning.arrivals import clean_result
from plugins.module_utils._records.manifest import read_manifest
manifest = read_manifest({"status": "ok", "files": {"report.nsys-rep": ""}})
began = time.process_time()
clean_result(Path(sys.argv[1]), manifest, {})
assert not manifest["findings"]
print(time.process_time() - began, re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read()).group(1))
"""


def recorded(target, size):
    """A real report of ranges and OS calls, of at least this size."""
    from ..support.streams import nsys_by_hand

    board = Board("trixie", None, None).start()
    try:
        Builds.clone(Builds().nsys_tree("2026.1"), board.rootfs / "opt/nsys")
        shutil.copyfile(WORKLOAD, board.rootfs / "opt/demo.py")
        report, iterations = board.rootfs / "opt/report.nsys-rep", 20_000
        while True:
            profile = "nsys/target-linux-x64/nsys profile -t nvtx,osrt -s none --cpuctxsw=none -f true -o report"
            work = f"python3 demo.py --iterations {iterations} --preprocess-ms 0 --infer-ms 0"
            nsys_by_hand(board, f"cd /opt && {profile} {work}")
            if report.stat().st_size >= size:
                return Path(shutil.copyfile(report, target))
            iterations = int(1.03 * iterations * size / report.stat().st_size)
    finally:
        board.destroy()


def compare(work, report, folder):
    nsys = Builds().nsys_tree("2026.1") / "target-linux-x64/nsys"
    export = [nsys, "export", "--type=sqlite", "--force-overwrite=true", f"--output={folder}/export.sqlite", report]
    (folder / "result").mkdir(exist_ok=True)
    ours, theirs = [], []
    for _ in range(RUNS):
        shutil.copyfile(report, folder / "result/report.nsys-rep")
        ours.append(cpu_seconds([sys.executable, "-c", _CLEAN, folder / "result"], cwd=CHECKOUT)[1].split())
        theirs.append(cpu_seconds(export, cwd=folder, env={"HOME": str(folder)})[0])
    seconds, limit = statistics.median(float(run[0]) for run in ours), statistics.median(theirs)
    mib = max(int(run[1]) for run in ours) / 1024
    work = f"Cleaning {work}, {report.stat().st_size / 1e6:.1f} MB"
    row(f"{work}: CPU time", f"{seconds:.2f} s", f"under `nsys export`, {limit:.2f} s", seconds < limit)
    row(f"{work}: memory", f"{mib:.0f} MiB", f"under {MEMORY_LIMIT_MIB} MiB", mib < MEMORY_LIMIT_MIB)


def measure():
    if not (samples := os.environ.get("NSIGHT_SAMPLES")):
        row("Cleaning recorded reports", "not measured: NSIGHT_SAMPLES is not set")
        return
    report = Path(samples, SAMPLE).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare("the Orin report", report, folder)
        large = recorded(folder / "large.nsys-rep", 10 * report.stat().st_size)
        compare("a recorded report of ten times that size", large, folder)
