"""How much time and memory a summary takes, and how many bytes come from the board for it.

Each figure is the median of three runs. Summaries run in a process of their own, from the slim export, and include
the timeline.
"""

import contextlib
import functools
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from plugins.module_utils._formats.export import open_export
from plugins.module_utils._formats.slim_export import write_slim_export

from ..lab.builds import Builds
from ..support.checkout import CHECKOUT
from ..support.made_up_export import THREAD, gpu_work, nvtx_range, write_export
from .table import medians, row

SAMPLE = "nsys/2022.2-a100-kernels-nvtx-gpumetrics.nsys-rep"
LAYERS_SAMPLE = "nsys/2024.6-rtx2080ti-tensorrt-layers.nsys-rep"
REPEATED_TABLES = [
    *(f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET", "RUNTIME")),
    *("NVTX_EVENTS", "OSRT_API"),
]
FETCHED_SAMPLES = {
    "Orin": "nsys/2024.5-jetson-orin-kernels-nvtx-graphs.nsys-rep",
    "RTX 2080 Ti": LAYERS_SAMPLE,
    "A100": SAMPLE,
}
SLIM = "report.slim.sqlite.gz"
FETCH_LIMIT = 1.3
EVERY_EVENT = [
    *REPEATED_TABLES,
    *("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "GPU_METRICS", "SCHED_EVENTS"),
    *("COMPOSITE_EVENTS", "SAMPLING_CALLCHAINS", "OSRT_CALLCHAINS"),
]
RUNS = 3
MEMORY_LIMIT_MIB = 150
GROWTH_LIMIT = 12
EVENTS = 400_000

# The peak is read from /proc, since getrusage would report the parent's if that is higher.
_SUMMARISE = """
import re, sys
from pathlib import Path
from plugins.module_utils._files import write_json
from plugins.plugin_utils._analysis.result import ResultAnalysis
write_json(sys.argv[1] + "/summary.json", ResultAnalysis(Path(sys.argv[1]), "nsys", {}).run().document())
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read()).group(1))
"""


def timed(command, **options):
    """The median wall time, and what the last run printed."""
    runs = []
    took = medians(
        {"run": lambda: runs.append(subprocess.run(command, check=True, capture_output=True, **options))}, RUNS
    )
    return took["run"], runs[-1].stdout


def slimmed(export):
    """A result's folder, with the slim export."""
    folder = export.with_suffix("")
    folder.mkdir(exist_ok=True)
    with open_export(str(export)) as opened:
        write_slim_export(opened, str(folder / SLIM))
    return folder


def summarise(export):
    """Seconds and peak MiB."""
    seconds, peak_kib = timed([sys.executable, "-c", _SUMMARISE, slimmed(export)], cwd=CHECKOUT)
    return seconds, int(peak_kib) / 1024


def made_up_export(path, events):
    """Equal numbers of kernels with long names, API calls, NVTX ranges and GPU metric samples."""
    numbers = range(events // 4)

    def duration(number):
        return number * 7919 % 100_003

    return write_export(
        path,
        [f"void kernel_{n}<{'cutlass::Shape<128, 64>, ' * 40}>()" for n in range(200)] + ["cudaLaunchKernel_v7000"],
        CUPTI_ACTIVITY_KIND_KERNEL=(gpu_work(n * 200_000, duration(n), n % 200) for n in numbers),
        CUPTI_ACTIVITY_KIND_RUNTIME=((n * 200_000, n * 200_000 + duration(n), THREAD, 200) for n in numbers),
        NVTX_EVENTS=(nvtx_range(n * 200_000, n * 200_000 + duration(n), f"layer {n % 300}") for n in numbers),
        GPU_METRICS=((n // 20 * 100_000, 1, n % 20, n % 101) for n in numbers),
        TARGET_INFO_GPU_METRICS=[(1, n, f"Metric {n}") for n in range(20)],
    )


def recorded_report(folder, samples):
    shutil.copyfile(samples / SAMPLE, folder / "report.nsys-rep")
    nsys = Builds().nsys_tree("2026.1") / "target-linux-x64/nsys"
    command = [nsys, "export", "--type=sqlite", "--force-overwrite=true", "report.nsys-rep"]
    export = functools.partial(cpu_seconds, command, cwd=folder, env={"HOME": str(folder)})
    export()
    summary = functools.partial(
        cpu_seconds, [sys.executable, "-c", _SUMMARISE, slimmed(folder / "report.sqlite")], cwd=CHECKOUT
    )
    peak = int(summary()[1]) / 1024
    export_seconds, seconds = medians({"export": export, "summary": summary}, 3 * RUNS).values()
    work = f"Summary of the A100 report's {(folder / 'report.sqlite').stat().st_size / 1e6:.0f} MB export"
    row(f"{work}: time", f"{seconds:.2f} s", f"under `nsys export`, {export_seconds:.2f} s", seconds < export_seconds)
    row(f"{work}: memory", f"{peak:.0f} MiB", f"under {MEMORY_LIMIT_MIB} MiB", peak < MEMORY_LIMIT_MIB)
    took = medians({"slim": lambda: slimmed(folder / "report.sqlite")}, RUNS)["slim"]
    row("Making that slim export, as the board does", f"{took:.2f} s")


def growth(folder):
    small, small_peak = summarise(made_up_export(folder / "small.sqlite", EVENTS))
    large, large_peak = summarise(made_up_export(folder / "large.sqlite", 10 * EVENTS))
    work = f"Summary of {EVENTS:,} and {10 * EVENTS:,} generated events"
    figure = f"{small:.2f} s and {large:.2f} s, {large / small:.1f} times"
    row(f"{work}: time", figure, f"at most {GROWTH_LIMIT} times", large <= GROWTH_LIMIT * small)
    figure = f"{small_peak:.0f} and {large_peak:.0f} MiB"
    row(f"{work}: memory", figure, f"under {MEMORY_LIMIT_MIB} MiB", large_peak < MEMORY_LIMIT_MIB)


def repeated(export, path, times, tables=REPEATED_TABLES):
    """The export's events again and again, each time later and with other correlation ids."""
    shutil.copyfile(export, path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        (length,) = database.execute("SELECT max(duration) FROM ANALYSIS_DETAILS").fetchone()
        database.execute("UPDATE ANALYSIS_DETAILS SET duration = duration * ?", [times])
        present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        for table in present.intersection(tables):
            shifts = {"start": length, "end": length, "timestamp": length, "correlationId": 10**6, "id": 10**7}
            columns = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            (last,) = database.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            for copy in range(1, times):
                cells = ", ".join(f"{name} + {shifts[name] * copy}" if name in shifts else name for name in columns)
                once = "AND eventType != 75" if table == "NVTX_EVENTS" else ""
                database.execute(f"INSERT INTO {table} SELECT {cells} FROM {table} WHERE rowid <= {last} {once}")
    return path


def fetched(folder, samples):
    """Beside what a board would send that analysed by itself. A longer report is taken to grow with its events."""
    nsys = Builds().nsys_tree("2026.1") / "target-linux-x64/nsys"
    for number, (name, sample) in enumerate(FETCHED_SAMPLES.items()):
        once = folder / f"fetched-{number}.sqlite"
        cpu_seconds([nsys, "export", "--type=sqlite", f"--output={once}", samples / sample], env={"HOME": str(folder)})
        for times in (1, 10):
            result = slimmed(repeated(once, folder / f"fetched-{number}-{times}.sqlite", times, EVERY_EVENT))
            cpu_seconds([sys.executable, "-c", _SUMMARISE, result], cwd=CHECKOUT)
            sizes = {path.name: path.stat().st_size for path in result.iterdir()}
            report = times * (samples / sample).stat().st_size
            ours, theirs = report + sizes.pop(SLIM), report + sum(sizes.values())
            figure = f"{ours / 1e6:.1f} MB, {ours / theirs:.2f} times"
            if times == 1:
                row(
                    f"Bytes fetched for the {name} report",
                    figure,
                    f"at most {FETCH_LIMIT} times",
                    ours <= FETCH_LIMIT * theirs,
                )
            else:
                row("The same with ten times the events", figure)


def cpu_seconds(command, **options):
    """Of the command and its children, and what it printed."""
    before = os.times()
    output = subprocess.run(command, check=True, capture_output=True, **options).stdout
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, output


def layers(folder, samples):
    nsys = Builds().nsys_tree("2026.1") / "target-linux-x64/nsys"
    options = {"cwd": folder, "env": {"HOME": str(folder)}}
    cpu_seconds([nsys, "export", "--type=sqlite", "--output=once.sqlite", samples / LAYERS_SAMPLE], **options)
    small, large = (repeated(folder / "once.sqlite", folder / f"{times}.sqlite", times) for times in (20, 200))
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(cpu_seconds([sys.executable, "-c", _SUMMARISE, slimmed(small)], cwd=CHECKOUT))
        # nsys stats leaves indexes in the file that it reads.
        shutil.copyfile(small, folder / "stats.sqlite")
        theirs.append(cpu_seconds([nsys, "stats", "-r", "nvtx_gpu_proj_sum", "stats.sqlite"], **options))
    (seconds, peak), (limit, _) = sorted(ours)[RUNS // 2], sorted(theirs)[RUNS // 2]
    work, mib = "Summary of 303,880 kernels with their ranges", int(peak) / 1024
    row(f"{work}: CPU time", f"{seconds:.1f} s", f"under `nvtx_gpu_proj_sum`, {limit:.1f} s", seconds < limit)
    row(f"{work}: memory", f"{mib:.0f} MiB", f"under {MEMORY_LIMIT_MIB} MiB", mib < MEMORY_LIMIT_MIB)
    more, peak = cpu_seconds([sys.executable, "-c", _SUMMARISE, slimmed(large)], cwd=CHECKOUT)
    figure = f"{more:.0f} s, {more / seconds:.1f} times; {int(peak) / 1024:.0f} MiB"
    row("The same with ten times the events", figure, f"at most {GROWTH_LIMIT} times", more <= GROWTH_LIMIT * seconds)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        if samples := os.environ.get("NSIGHT_SAMPLES"):
            recorded_report(Path(folder), Path(samples))
            fetched(Path(folder), Path(samples))
            layers(Path(folder), Path(samples))
        else:
            row("Summaries of recorded reports", "not measured: NSIGHT_SAMPLES is not set")
        growth(Path(folder))
