"""A power cut during a job that has changed the power mode, with real systemd and a stand-in for nvpmodel."""

from pathlib import Path

import pytest

from tests.support.processes import kill_controller

from .helpers import await_process, outcome, profile

STAND_INS = Path(__file__).parents[2] / "stand_ins"
PLAIN = {"name": "demo", "command": "true", "tool": "none"}
LEFT = "find /etc /var/lib -name '*nsight-power*'"


@pytest.fixture
def jetson(new_board, project):
    """Switched off in the middle of a job in MAXN_SUPER. Its own mode is 25W."""
    tools = {f"/usr/bin/{name}": STAND_INS / name for name in ("nvpmodel", "jetson_clocks")}
    board = new_board("bookworm", files={**tools, "/etc/nvpmodel.conf": STAND_INS / "nvpmodel.conf"})
    project.inventory(board)
    job = {**PLAIN, "command": "sleep 300", "power_mode": "MAXN_SUPER", "lock_clocks": True}
    process = project.start("profile", vars={"nsight_jobs": [job], "nsight_project": "first"})
    await_process(board, "sleep 300")
    kill_controller(process)
    board.stop()
    return board


def mode_of(board):
    return board.run("nvpmodel -q").stdout.split()[-2]


def boot_while_nvpmodel_fails(board):
    board.write({"/usr/bin/nvpmodel": "#!/bin/sh\nexit 1\n"})
    board.start()
    board.write({"/usr/bin/nvpmodel": STAND_INS / "nvpmodel"})


def test_the_boot_puts_the_mode_back_and_a_later_choice_stays(jetson, project):
    jetson.start()
    assert mode_of(jetson) == "25W" and not jetson.run(LEFT).stdout

    jetson.run("nvpmodel -m 2")
    collected = project.play("collect", vars={"nsight_project": "first"}, check=False)
    assert "interrupted" in collected.output and mode_of(jetson) == "MAXN_SUPER"


def test_where_the_boot_could_not_doctor_says_so_and_another_projects_job_does_it(jetson, project):
    boot_while_nvpmodel_fails(jetson)
    project.inventory(jetson, user="guest")
    assert "in the power mode MAXN_SUPER, where it had 25W" in project.play("doctor", check=False).output

    project.inventory(jetson)
    profile(project, PLAIN, nsight_project="second", nsight_spool_dir="/srv/spool")
    assert outcome(project).manifest["conditions"]["power_mode"] == "25W" and not jetson.run(LEFT).stdout


@pytest.mark.slow
def test_a_user_without_root_is_refused_and_remove_leaves_nothing(jetson, project):
    boot_while_nvpmodel_fails(jetson)
    project.inventory(jetson, user="guest")
    assert profile(project, PLAIN, check=False).rc != 0 and outcome(project).codes() == ["power_not_restored"]

    project.inventory(jetson)
    project.play("remove", vars={"nsight_project": "second"})
    assert mode_of(jetson) == "25W" and not jetson.run(LEFT).stdout
    assert "nsight-power" not in jetson.run("systemctl list-units --all").stdout
