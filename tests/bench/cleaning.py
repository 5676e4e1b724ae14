"""What cleaning a report costs, against `nsys export` of the same report. Each figure is the median of five runs."""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

from ..lab.builds import Builds
from ..support.checkout import CHECKOUT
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
manifest = {"files": {"report.nsys-rep": ""}, "findings": []}
began = time.process_time()
clean_result(Path(sys.argv[1]), manifest, {})
assert not manifest["findings"]
print(time.process_time() - began, re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read()).group(1))
"""


def repeated(source, target, size):
    """The report with its frames of events again and again, until it has this size."""
    from ansible_collections.boardlab.nsight.plugins.plugin_utils._cleaning import nsys_file

    frames = nsys_file._frames

    def more_frames(stream, table):
        parts = list(frames(stream, table))
        places = [place for place, part in enumerate(parts) if part.kind == nsys_file.EVENTS]
        return parts[: places[0]] + parts[places[0] : places[-1] + 1] * times + parts[places[-1] + 1 :]

    times = 1
    with mock.patch.object(nsys_file, "_frames", more_frames):
        while times == 1 or target.stat().st_size < size:
            times += 1
            nsys_file.rewrite(source, target, lambda part: part.data)
    return target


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
        large = repeated(report, folder / "large.nsys-rep", 10 * report.stat().st_size)
        compare("the same with its events repeated", large, folder)
