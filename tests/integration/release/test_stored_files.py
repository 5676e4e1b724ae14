"""What users stored with any release works with the current code."""

import json
import shutil

import pytest
import yaml

from tests.integration.jobs.helpers import all_outcomes, fire, job, outcome, spooled
from tests.integration.provisioning.helpers import hashes, small_nsys
from tests.lab.release import RELEASES, released_collections
from tests.support.bugs import watched_collections
from tests.support.leaks import found_in

# Wide, since the two runs share a busy machine.
JOB = job(schedule="2099-01-01", repeat=2, gate=[{"nvtx": "infer", "percent": 400}], keep_export=True)
MARKER = "neighbour-5d1c"


@pytest.mark.parametrize("release", RELEASES)
def test_a_lab_carries_on_from_a_release(project, new_board, builds, release):
    board = new_board("bookworm")
    board.run(f"DB_PASSWORD={MARKER} setsid sleep 900 </dev/null >/dev/null 2>&1 &")
    source = builds.clone(small_nsys(builds), project.dir / "nsys")
    project.cache_dir = project.dir / "cache"
    project.inventory(board, nsight_tools=["nsys"], nsight_nsys_source=source, nsight_jobs=[JOB])
    project.env["ANSIBLE_COLLECTIONS_PATH"] = str(released_collections(release))
    project.play("setup")
    project.play("profile", {"nsight_run_id": "released", "nsight_labels": {"commit": "abc"}})
    project.play("accept", {"nsight_reason": "the first"})
    project.play("schedule")
    project.play("doctor")
    fire(board)
    lock, installed = (project.dir / "nsight.lock.yml").read_bytes(), hashes(board)
    stored = {path: path.read_bytes() for path in project.results.glob("released/*/*/*/*")}
    shutil.rmtree(source)
    assert len(spooled(board)) == 2

    project.env["ANSIBLE_COLLECTIONS_PATH"] = str(watched_collections())
    frozen = {"nsight_lock": "frozen", "nsight_offline": True}

    assert not project.play("setup", frozen).recap["bookworm"]["changed"] and hashes(board) == installed
    assert "timer_drift" in project.play("doctor").output

    # The released timer still fires, and its results come home with those that waited.
    fire(board)
    project.play("collect")
    assert [result.manifest["trigger"] for result in all_outcomes(project)].count("timer") == 4
    assert not spooled(board) and found_in(stored, [MARKER])
    assert not found_in(project.results.glob("*-scheduled/**/*"), [MARKER])

    project.play("profile", {"nsight_run_id": "current"})
    assert outcome(project, run="current").is_good
    for baseline in ("released", "accepted"):
        project.play("compare", {"nsight_baseline": baseline})
        (comparison,) = json.loads((project.results / "current/run.json").read_text())["comparisons"]
        assert comparison["baseline_runs"] == ["released"] and comparison["checks"]
    assert comparison["reason"] == "the first"
    again = [json.loads(path.read_text()) for path in project.results.glob("*/*/*/*/summary.analysis-*.json")]
    # The two of the run, and the four of the timer.
    assert [summary["nvtx"][0]["open_calls"] for summary in again] == [0] * 6
    project.play("compare", {"nsight_baseline": "released", "nsight_jobs": [{**JOB, "gate": [{"percent": 400}]}]})
    (by_default,) = json.loads((project.results / "current/run.json").read_text())["comparisons"]
    assert by_default["checks"][0]["label"] == "range infer (median)"
    project.play("compare", {"nsight_candidate": "released", "nsight_baseline": "current"})
    history = json.loads((project.results / "history.json").read_text())["runs"]
    assert (len(history), history[0]["run_id"], history[0]["labels"]) == (3, "released", {"commit": "abc"})

    assert project.play("schedule").recap["bookworm"]["changed"]
    fire(board)
    project.play("collect")
    assert [result.is_good for result in all_outcomes(project)] == [True] * 10

    assert [path.name for path, content in stored.items() if path.read_bytes() != content] == []

    # The lock file and the cache alone give a wiped board the same build.
    project.play("remove")
    assert board.run("ls -A /opt; ls /etc/systemd/system | grep nsight", check=False).stdout == ""
    assert project.play("setup", frozen).recap["bookworm"]["changed"] and hashes(board) == installed
    assert (project.dir / "nsight.lock.yml").read_bytes() == lock and yaml.safe_load(lock)["format"] == 1
