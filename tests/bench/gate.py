"""How often the default gate fails an unchanged workload, and how often it catches one that is 10% slower.

Every figure comes from a real nsys profile of examples/workload/nvtx_demo.py.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ..lab.builds import Builds
from ..support.main_job import WORKLOAD
from .table import row

PAIRS = 20
REPEATS = 3
INFER_MS = 10
NSYS = "2023.4.4"


def profile(install, infer_ms):
    """The summary of one repeat. The report goes with its folder."""
    from ansible_collections.boardlab.nsight.plugins.module_utils._files import read_json
    from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of, reader_of

    with tempfile.TemporaryDirectory() as folder:
        nsys = [install["executable"], "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--output=report"]
        environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": folder,
            "TMPDIR": folder,
            **layout_of("nsys").environment(install),
        }
        workload = [sys.executable, WORKLOAD, "--infer-ms", str(infer_ms)]
        subprocess.run([*nsys, *workload], cwd=folder, env=environment, capture_output=True, check=True, timeout=300)
        request = {"expect": ["nvtx"], "traced": ["nvtx"], "keep_export": False, "variables": [], "timeout": 300}
        findings = reader_of("nsys").finish(folder, install, request)
        assert not [item for item in findings if item["severity"] == "error"], findings
        return read_json(f"{folder}/summary.json")


def judge(install, results, run_id, infer_ms, baseline):
    """Profile a run, and give its comparison with the baseline, if there is one."""
    from ..support.made_up_results import add_run, compare

    add_run(results, run_id, [profile(install, infer_ms) for _ in range(REPEATS)])
    return baseline and compare(results, candidate=run_id, baseline=baseline)


def report(title, entries, target, allowed):
    failed = sum(any(item["severity"] == "error" for item in entry["findings"]) for entry in entries)
    doubtful = sum(entry["verdict"] == "inconclusive" for entry in entries)
    checks = [check for entry in entries for check in entry["checks"] if "infer" in check["label"]]
    changes = [check["change_percent"] for check in checks]
    noise = statistics.median(check["noise_percent"] for check in checks)
    detail = f"{doubtful} inconclusive; change {min(changes):+.1f}% to {max(changes):+.1f}%; median noise {noise:.1f}%"
    row(title, f"{failed} of {len(entries)} fail ({detail})", target, failed in allowed)


def measure():
    from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of

    (install,) = layout_of("nsys").recognise(str(Builds().nsys_tree(NSYS)))
    unchanged, slower = [], []
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder)
        judge(install, results, "same0", INFER_MS, None)
        # As from night to night, each unchanged run is the baseline of the next pair.
        for number in range(1, PAIRS + 1):
            slower.append(judge(install, results, f"slower{number}", INFER_MS * 1.1, f"same{number - 1}"))
            unchanged.append(judge(install, results, f"same{number}", INFER_MS, f"same{number - 1}"))
    report(f"Default gate, unchanged workload, {REPEATS} repeats", unchanged, "at most 1 fails", (0, 1))
    report(f"Default gate, `infer` 10% slower, {REPEATS} repeats", slower, "at least 19 fail", (19, 20))
