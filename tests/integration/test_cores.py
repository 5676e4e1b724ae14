"""The main job, and all that leans on Ansible's insides, on the oldest core, on 2.19 and on the newest."""

import re

import pytest
import yaml

from tests.support import main_job
from tests.support.made_up_results import add_run, infer

from .plays.helpers import held, role, runs, write_play

pytestmark = pytest.mark.usefixtures("each_core")
PLAIN = {"name": "plain", "tool": "none", "command": "true"}


def test_the_main_job_runs_without_a_warning(new_board, builds, project):
    board = new_board("bookworm")
    project.inventory([board], user="careful", **main_job.variables(builds))

    played = [project.play(playbook) for playbook in ("setup", "setup", "profile", "doctor")]

    assert [bool(run.recap[board.name]["changed"]) for run in played[:2]] == [True, False]
    main_job.assert_came_home(project.results / "latest", board.name)
    assert [line for run in played for line in run.warnings] == []


def test_a_play_is_told_from_its_twin_and_not_from_its_batches(new_board, project):
    board = new_board("bookworm")
    project.inventory({"a": board.host_vars(), "b": board.host_vars()}, nsight_jobs=[PLAIN])
    job = {"boardlab.nsight.job": {"jobs": [PLAIN]}}
    twins = [{"name": "Twin", "hosts": "all", "serial": 1, "gather_facts": False, "tasks": [job]} for _ in range(2)]
    (project.dir / "twins.yml").write_text(yaml.safe_dump(twins))

    project.play("twins.yml")

    assert [held(run) for run in runs(project)] == [[("a", "plain", "ok"), ("b", "plain", "ok")]] * 2


def test_the_playbooks_of_the_command_are_known_and_the_brief_output_knows_its_tasks(new_board, project):
    project.inventory(new_board("bookworm"), nsight_jobs=[{**PLAIN, "command": "false"}])
    project.env["ANSIBLE_STDOUT_CALLBACK"] = "boardlab.nsight.brief"

    played = project.play("profile", then=["compare"], check=False)

    assert played.rc == 2 and "the command will fail once compare has run" in played.output
    assert not played.warnings and "fatal:" not in played.output and "PLAY" not in played.output


def test_boards_are_chosen_by_pattern_and_have_the_variables_of_a_play_that_is_not_theirs(project):
    for run_id in ("before", "now"):
        add_run(project.results, run_id, infer(10, 10.1, 9.9), hosts=["nano", "orin", "thor", "xavier"])
    own = {"nsight_jobs": [{"name": "demo", "gate": [{"nvtx": "infer", "percent": "{{ of_the_play + extra }}"}]}]}
    project.inventory({"nano": {}, "orin": {**own, "extra": 1}, "thor": {**own, "extra": 2}, "xavier": {}})
    variables = {"of_the_play": 20, "nsight_hosts": "all:!nano"}
    play = write_play(project, hosts="localhost", vars=variables, roles=[role("compare")])

    played = project.play(play, args=["--limit", "localhost,nano,orin,thor"])

    assert re.findall(r"^(\w+) +demo .*% +(\d+)% .* passed", played.output, re.M) == [("orin", "21"), ("thor", "22")]
    unmatched = project.play("doctor", {"nsight_hosts": "nano"}, args=["--limit", "orin"], check=False)
    assert unmatched.rc and "No host matches" in unmatched.output
