"""A gate on one process, on a real profile."""

import shutil
import sys
from pathlib import Path

from tests.support.made_up_results import add_run, compare


def test_a_gate_finds_the_workload_and_its_child_by_their_names(runner, workload, tmp_path):
    shutil.copy(workload, runner.work)
    for name in ("planner", "camera_driver_node"):
        (runner.work / name).symlink_to(Path(sys.executable).resolve())
    script = (
        "./camera_driver_node nvtx_demo.py --iterations 80 & exec ./planner nvtx_demo.py --infer-ms 100 --iterations 12"
    )
    result = runner.one({"command": ["sh", "-c", script], "trace": ["nvtx"]})
    gates = [{"nvtx": "infer", "process": name, "max": "70ms"} for name in ("planner", "camera_driver_node")]
    add_run(tmp_path / "results", "first", [result.summary], gate=gates)
    assert {check["label"]: check["verdict"] for check in compare(tmp_path / "results")["checks"]} == {
        "range infer in planner (median)": "over_budget",
        "range infer in camera_driver_n (median)": "passed",
    }
