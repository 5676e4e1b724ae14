"""One job's failure keeps no other from being judged, and always fails the command."""

import xml.etree.ElementTree as ET

import pytest

from tests.support.checkout import CHECKOUT

from .helpers import runs, switched_off

CRASHING = {"name": "crashing", "tool": "none", "command": "sh -c 'exit {{ status | default(0) }}'"}
TIMED = {
    "name": "timed",
    "tool": "none",
    "command": "echo took {{ ms | default(100) }} ms",
    "figures": {"took": {"pattern": "took ([0-9]+) ms", "unit": "ms", "better": "lower"}},
    "gate": [{"figure": "took", "percent": 10}],
}
STEADY = {**CRASHING, "gate": [{"figure": "wall_time", "max": "60s"}]}
START_ONLY = ("-m", "boardlab.nsight.job", "-a", '{"jobs": "{{ nsight_jobs }}", "wait": false}')
BAD_NIGHT = {"status": 3, "ms": 125}


def not_passed(project):
    """By the name of each test case of JUnit that did not pass, its element."""
    cases = ET.parse(project.results / "latest/junit.xml").iter("testcase")
    return {
        f"{case.get('classname')} {case.get('name')}": child.tag
        for case in cases
        for child in case
        if child.tag in ("failure", "error")
    }


def assert_judged(project, played):
    failed = not_passed(project)
    assert played.rc == 2 and "+25.0%" in played.output and not played.warnings
    assert [tag for name, tag in failed.items() if "timed" in name] == ["failure"]
    assert any("crashing" in name for name in failed)


@pytest.mark.usefixtures("each_core")
def test_a_slower_job_is_judged_beside_one_that_crashed_and_a_board_that_is_off(project, board):
    project.inventory({"a": board.host_vars()}, nsight_jobs=[STEADY, TIMED])
    project.play("profile")
    project.inventory({"a": board.host_vars(), "off": switched_off(project, board)}, nsight_jobs=[STEADY, TIMED])

    played = project.play("profile", BAD_NIGHT, then=["compare"], check=False)

    assert_judged(project, played)
    assert any("off" in name for name in not_passed(project))


def test_the_nightly_example_judges_its_only_board_under_a_limit(project, board, builds):
    variables = {"nsight_tools": ["nsys"], "nsight_nsys_source": builds.nsys_tree(), "nsight_jobs": [STEADY, TIMED]}
    project.inventory({"a": board.host_vars()}, **variables)
    project.play("profile")
    assert_judged(project, project.play(CHECKOUT / "examples/nightly/nightly.yml", BAD_NIGHT, ["-l", "a"], check=False))


def test_collect_is_followed_by_compare_too(project, board):
    project.inventory({"a": board.host_vars()}, nsight_jobs=[STEADY, TIMED])
    project.play("profile")
    project.run("ansible", "all", "-i", project.inventory_file, "-e", "status=3 ms=125", *START_ONLY)

    played = project.play("collect", {"nsight_wait": 60}, then=["compare"], check=False)

    assert_judged(project, played)


def test_the_command_fails_though_compare_has_no_objection(project, board):
    project.inventory({"a": board.host_vars(), "off": switched_off(project, board)}, nsight_jobs=[TIMED])
    project.play("profile", args=["--limit", "a"])

    played = project.play("profile", {"nsight_incomparable": "warn"}, then=["compare"], check=False)

    assert "+0.0%" in played.output and "Before compare: off: Failed with unreachable." in played.output
    assert played.rc == 2


@pytest.mark.parametrize(
    ("rest", "jobs"),
    [(["share"], [CRASHING]), (["compare"], [{**TIMED, "repeat": "often"}])],
    ids=["no compare", "no run"],
)
def test_otherwise_a_failure_ends_the_command_at_once(project, board, rest, jobs):
    project.inventory({"a": board.host_vars()}, nsight_jobs=jobs)

    played = project.play("profile", BAD_NIGHT, then=rest, check=False)

    assert played.rc == 2 and played.recap["a"]["failed"] == 1 and played.output.count("PLAY [") == 1
    assert len(runs(project)) == ("compare" not in rest)
