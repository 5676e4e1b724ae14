"""What each real build makes of ranges that are open when a capture ends."""

from pathlib import Path

import pytest

from tests.support.local_runner import LocalRunner
from tests.support.main_job import WORKLOAD
from tests.support.servers import VERSIONS

from .helpers import outcome, profile, provision

PROGRAM = Path(__file__).with_name("cut_off.py")
SECONDS = 4
# Far from a call's 20 ms and from the hangs' 3 s, so that a busy machine changes nothing.
STALL_NS = 1.5e9
JOB = {
    "name": "demo",
    "command": "python3 cut_off.py",
    "upload": [str(WORKLOAD), str(PROGRAM)],
    "trace": ["nvtx"],
    "duration": SECONDS,
}


@pytest.mark.parametrize("version", VERSIONS)
def test_only_a_real_hang_is_a_stall(tmp_path, builds, version):
    result = LocalRunner(tmp_path, builds).one({**JOB, "cwd": "", "before": "touch go"}, version)
    assert_true_figures(result, outer="main")


def test_in_a_window(tmp_path, builds):
    job = {**JOB, "cwd": "", "ready": {"log": "looping"}, "load": ["sh", "-c", "touch go; sleep 600"]}
    assert_true_figures(LocalRunner(tmp_path, builds).one(job, "2026.1"), outer=None)


def test_with_a_build_that_exports_no_length(new_board, builds, project):
    provision(project, [new_board("bullseye")], builds, "2020.4.3")
    profile(project, {**JOB, "before": "touch go"})
    assert_true_figures(outcome(project, host="bullseye"), outer="main")


def assert_true_figures(result, outer):
    rows = {row["name"]: row for row in result.summary["nvtx"]}

    def longer_than_a_stall(field):
        return {name for name, row in rows.items() if (row[field] or 0) > STALL_NS}

    assert result.codes() == []
    assert longer_than_a_stall("max_ns") - {"main"} == {"hangs", "child hangs"}
    assert longer_than_a_stall("interval_max_ns") == {"hangs", "child hangs", "stalls"}
    assert longer_than_a_stall("p99_ns") == set()
    assert [rows[name]["count"] for name in ("hangs", "child hangs", "stalls")] == [10, 10, 30]
    assert rows["frame"]["min_ns"] >= 20e6 and rows["child exits"]["min_ns"] >= 20e6
    assert rows["frame"]["parent"] == outer
    times = [time for row in rows.values() for field, time in row.items() if field.endswith("_ns") and time]
    assert 0 < min(times) < max(times) < 3e9 * SECONDS
