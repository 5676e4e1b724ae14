"""The collection's main job, for tests that vary only how it is installed or started."""

import json

from .checkout import CHECKOUT

WORKLOAD = CHECKOUT / "examples/workload/nvtx_demo.py"
JOB = {"name": "demo", "upload": [str(WORKLOAD)], "command": "python3 nvtx_demo.py --iterations 5", "trace": ["nvtx"]}


def variables(builds):
    return {"nsight_tools": ["nsys"], "nsight_nsys_source": builds.nsys_tree(), "nsight_jobs": [JOB]}


def assert_came_home(run_folder, host):
    result = run_folder / host / "demo/1"
    assert json.loads((result / "manifest.json").read_text())["status"] == "ok"
    assert (result / "report.nsys-rep").stat().st_size
    ranges = json.loads((result / "summary.json").read_text())["nvtx"]
    assert {row["name"]: row["count"] for row in ranges} == {"infer": 5, "preprocess": 5}
