"""A bug on the controller, in a call to a board, in the runner or in a module gives its traceback at -vvv alone."""

import shutil

import pytest

from tests.support.bugs import watched_collections

from .jobs.helpers import outcome
from .plays.helpers import role, task, write_play

SECRET = "k-81f3a7c2d9"
# Each place's file, and the function that is broken there.
PLACES = {
    "controller": ("plugin_utils/_gate/candidate.py", "choose_candidate"),
    "call": ("module_utils/_api/stopping.py", "stop"),
    "runner": ("module_utils/_runner/execution.py", "JobRun._profile"),
    "module": ("module_utils/_compat/path_checks.py", "board_facts"),
}
BUG = """

def inside_the_{place}():
    raise KeyError("a bug in the {place}")


def broken(*arguments, **named):
    inside_the_{place}()


broken.__name__ = "{function}"
{function} = broken
"""


@pytest.fixture
def buggy(project, new_board):
    inside = "ansible_collections/boardlab/nsight"
    copy = project.dir / "collections" / inside
    for part in ("meta", "plugins", "roles"):
        shutil.copytree(watched_collections() / inside / part, copy / part, ignore=shutil.ignore_patterns("*.pyc"))
    for place, (name, function) in PLACES.items():
        with (copy / "plugins" / name).open("a") as source:
            source.write(BUG.format(place=place, function=function))
    project.env["ANSIBLE_COLLECTIONS_PATH"] = str(project.dir / "collections")
    job = {"name": "demo", "tool": "none", "command": "true", "env": {"API_TOKEN": SECRET}}
    project.inventory(new_board("bookworm"), nsight_jobs=[job])
    return project


@pytest.mark.usefixtures("each_core")
def test_each_bug_is_named_and_only_vvv_gives_its_traceback(buggy, provoked_bugs):
    roles = [role("stop"), role("profile")]
    play = write_play(buggy, ignore_errors=True, roles=roles, tasks=[task("compare"), task("board_facts")])

    quiet, verbose = (buggy.play(play, args=[flag]).output for flag in ("-vv", "-vvv"))

    for place in PLACES:
        assert f"a bug in the {place}" in quiet and f"a bug in the {place}" in provoked_bugs()
        assert f"in inside_the_{place}" in verbose and f"inside_the_{place}" not in quiet
    assert "Traceback" not in quiet
    (stored,) = (item for item in outcome(buggy).manifest["findings"] if item["code"] == "internal_error")
    assert "in inside_the_runner" in stored["traceback"] and SECRET not in str(stored) + verbose
