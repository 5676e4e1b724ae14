"""How often the default gate and `versus` fail equal code, and how often the gate catches a real regression.

Every figure comes from real nsys, on the workload in computing.py. Starting nsys takes ten times as long as a repeat,
so one capture holds a round of repeats, each in its own processes. Its export is then cut into one for each repeat.
"""

import contextlib
import itertools
import re
import shlex
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from ..lab.builds import Builds
from ..support.main_job import WORKLOAD
from . import computing
from .table import row

PAIRS = 20
REPEATS = 5
NSYS = "2023.4.4"
VERSUS = {"name": "ab", "command": "app {build}", "matrix": {"build": ["a", "b"]}, "versus": "build", "repeat": REPEATS}

# A repeat is a list of processes, each with the milliseconds of its calls.
LOOPS = {"slower": [[11] * 20], "loop": [[10] * 20], "same": [[10] * 20], "stalls": [[10] * 19 + [80]]}
PROCESSES = {"three": [[20] * 2] * 3, "one slow": [[20] * 2, [60] * 2, [20] * 2]}
# A virtual machine's pace wanders by several percent within seconds, so the runs of a pair take turns.
ROUND = [
    *(item for runs in (LOOPS, PROCESSES) for turn in range(REPEATS) for item in [*runs.items()][:: (-1) ** turn]),
    *(("slowing", [[10 * 1.01**place] * 9]) for place in range(2 * REPEATS)),
]
# The candidate, its baseline, and how many pairs may fail.
TRIALS = {
    "unchanged": ("same", "loop", (0, 1)),
    "10% slower": ("slower", "loop", (19, 20)),
    "every 20th frame 8 times slower": ("stalls", "loop", (19, 20)),
    "one of 3 processes 3 times slower": ("one slow", "three", (19, 20)),
}


def capture(install, folder, commands):
    """Profile the commands one after another, and give their process ids."""
    from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of

    (folder / "round.sh").write_text("".join(f"{shlex.join(command)} >>pids\n" for command in commands))
    nsys = [install["executable"], "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--output=report"]
    environment = {"PATH": "/usr/bin:/bin", "HOME": folder, "TMPDIR": folder, "PYTHONPATH": WORKLOAD.parent}
    environment |= {"PYTHONPYCACHEPREFIX": folder.parent / "bytecode", **layout_of("nsys").environment(install)}
    subprocess.run([*nsys, "sh", "round.sh"], cwd=folder, env=environment, capture_output=True, check=True, timeout=600)
    from ..support.analysing import finish

    request = {"expect": ["nvtx"], "traced": ["nvtx"], "keep_export": True, "variables": [], "timeout": 300}
    findings = finish("nsys", folder, install, request)
    assert not [item for item in findings if item["severity"] == "error"], findings
    return [int(pid) for pid in re.findall(r"pid (\d+)", (folder / "pids").read_text())]


def summary_of(folder, pids):
    from tests.support.analysing import summary_of

    part = shutil.copy(folder / "report.sqlite", folder / "part.sqlite")
    with contextlib.closing(sqlite3.connect(part)) as export, export:
        export.execute("PRAGMA synchronous = OFF")
        others = f"globalTid >> 24 & 0xFFFFFF NOT IN ({', '.join('?' * len(pids))})"
        export.execute(f"DELETE FROM NVTX_EVENTS WHERE {others}", pids)
    summary = summary_of(str(part), str(folder))
    assert len(summary.processes) == len(pids)
    return summary.document()


def profile_round(install, folder, pace):
    """The summaries of each run's repeats."""
    folder.mkdir()
    commands = [
        [sys.executable, "-S", computing.__file__, "frame", *(str(round(ms * pace)) for ms in calls)]
        for _, repeat in ROUND
        for calls in repeat
    ]
    pids = iter(capture(install, folder, commands))
    summaries = defaultdict(list)
    for name, repeat in ROUND:
        summaries[name].append(summary_of(folder, [next(pids) for _ in repeat]))
    return summaries


def judge_versus(results, summaries, take_turns):
    from ansible_collections.boardlab.nsight.plugins.module_utils._runner.runner import turns
    from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs

    from ..support.made_up_results import compare_all, write_result

    jobs = [item.job for item in parse_jobs([VERSUS])]
    order = turns(jobs) if take_turns else [job for job in jobs for _ in range(REPEATS)]
    for job in jobs:
        own = itertools.compress(summaries, (turn is job for turn in order))
        write_result(
            results, "run", own, job=job["name"], **{key: job[key] for key in ("job_name", "matrix", "versus")}
        )
    return compare_all(results)[-1]


def judge_pair(results, before, now):
    from ..support.made_up_results import compare, write_result

    write_result(results, "before", before)
    write_result(results, "now", now)
    return compare(results, candidate="now", baseline="before")


def judge_round(folder, summaries, earlier):
    for title, (candidate, baseline, _) in TRIALS.items():
        yield title, judge_pair(folder / candidate, summaries[baseline], summaries[candidate])
        yield f"{title}, apart", judge_pair(folder / f"{candidate} apart", earlier[baseline], summaries[candidate])
    for title, take_turns in (("turns", True), ("no turns", False)):
        yield title, judge_versus(folder / title, summaries["slowing"], take_turns)


def report(title, entries, allowed=None):
    failed = sum(any(item["severity"] == "error" for item in entry["findings"]) for entry in entries)
    doubtful = sum(entry["verdict"] == "inconclusive" for entry in entries)
    changes = [entry["checks"][0]["change_percent"] for entry in entries]
    noise = statistics.median(entry["checks"][0]["noise_percent"] for entry in entries)
    detail = f"{doubtful} inconclusive; median {min(changes):+.1f}% to {max(changes):+.1f}%; typical noise {noise:.1f}%"
    target = "" if not allowed else f"at least {allowed[0]} fail" if allowed[0] else f"at most {allowed[1]} fails"
    row(title, f"{failed} of {len(entries)} fail ({detail})", target, allowed and failed in allowed)


def measure():
    from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of

    (install,) = layout_of("nsys").recognise(str(Builds().nsys_tree(NSYS)))
    pace, entries = computing.blocks_per_ms(), defaultdict(list)
    with tempfile.TemporaryDirectory() as top:
        folders = [Path(top, str(number)) for number in range(PAIRS)]
        rounds = [profile_round(install, folder, pace) for folder in folders]
        for number, folder in enumerate(folders):
            for title, entry in judge_round(folder, rounds[number], rounds[number - 1]):
                entries[title].append(entry)
    for title, (_, _, allowed) in TRIALS.items():
        report(f"Default gate, {REPEATS} repeats, {title}", entries[title], allowed)
    report("`versus`, equal code, 1% slower at each repeat", entries["turns"], (0, 1))
    report("The same profiles, had all of A run before B", entries["no turns"])
    for title, (_, _, allowed) in TRIALS.items():
        report(f"Against the baseline of another round, {title}", entries[f"{title}, apart"], allowed)
