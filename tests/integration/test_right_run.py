"""compare judges the run that was meant, and all of it, whatever happens to the plays that make runs."""

import json
import shutil

import pytest

from tests.integration.jobs.helpers import await_process, eventually
from tests.support.processes import kill_controller

COMPARE = ["boardlab.nsight.compare"]


def timed(ms, then="true", **options):
    """A job that needs no profiler, and prints the time that it is told to."""
    command = ["sh", "-c", f"echo took {ms} ms; {then}"]
    job = {"name": "demo", "tool": "none", "command": command, "figures": {"time": r"took (\d+) ms"}, **options}
    return {"nsight_jobs": [job]}


def verdicts(project, run_id):
    return [
        entry["verdict"] for entry in json.loads((project.results / run_id / "run.json").read_text())["comparisons"]
    ]


@pytest.fixture
def board(project, new_board):
    """It has a first run, of 20 ms."""
    board = new_board("bookworm")
    project.inventory(board)
    project.play("profile", {**timed(20), "nsight_run_id": "base"})
    return board


def test_two_commands_in_one_folder_each_judge_their_own_run(project, board):
    # The slow command waits between its two playbooks until the other has come and gone.
    wait = {"ansible.builtin.wait_for": {"path": str(project.dir / "go"), "timeout": 300}}
    (project.dir / "wait.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [wait]}]))
    argv = [project.ansible_playbook, "-i", project.inventory_file, "boardlab.nsight.profile", "wait.yml", *COMPARE]
    slow = project.spawn([*argv, "-e", json.dumps({**timed(100), "nsight_run_id": "slow"})])
    eventually((project.results / "slow/report.html").exists)
    project.play("profile", {**timed(20), "nsight_run_id": "quick"})
    (project.dir / "go").touch()
    result = project.finish(slow)
    assert result.rc == 2 and "Run slow of" in result.output and verdicts(project, "slow") == ["regressed"]


def test_a_killed_profile_fails_compare_until_all_of_its_repeats_are_collected(project, board):
    project.play("profile", {**timed(20), "nsight_run_id": "good"})
    waiting = timed(20, "until test -e /tmp/go; do sleep 0.31; done", repeat=2)
    process = project.start("profile", {**waiting, "nsight_run_id": "killed"})
    await_process(board, "sleep 0.31")
    kill_controller(process)
    result = project.play("compare", check=False)
    assert result.rc == 2 and "killed, was started and has no result" in result.output

    board.run("touch /tmp/go")
    project.play("collect")
    assert "Run killed of" in project.play("compare").output and verdicts(project, "killed") == ["passed"]

    # As if the controller had died between the two copies.
    shutil.rmtree(project.results / "killed/bookworm/demo/2")
    result = project.play("compare", check=False)
    assert result.rc == 2 and "1 of the 2 repeats" in result.output and "fails step 2 of 7" in result.output


def test_another_upload_under_one_id_is_judged_alone_and_an_experiment_is_skipped(project, board):
    for ms in (20, 22):
        (project.dir / "time").write_text(str(ms))
        project.play("profile", {**timed("$(cat time)", upload=["time"]), "nsight_run_id": "pr-7"})
    project.play("profile", {**timed(5), "nsight_run_id": "idea", "nsight_experiment": True})
    result = project.play("compare", check=False)
    assert result.rc == 2 and "+10.0%" in result.output and "Newer experiments were skipped: idea" in result.output
