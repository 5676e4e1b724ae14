"""A playbook whose output nobody reads any more."""

import pytest

from tests.support.project import LOCALHOST


@pytest.mark.parametrize(
    ("callback", "unbuffered", "ending"),
    [
        ("boardlab.nsight.brief", "1", "| head -1"),
        ("boardlab.nsight.brief", "1", "2>&1 | true"),
        ("default", "", "| head -1"),
        ("default", "1", ">/dev/full"),
    ],
)
def test_the_play_runs_to_its_end(project, callback, unbuffered, ending):
    project.inventory({"one": LOCALHOST, "two": LOCALHOST}, nsight_tools=["nsys"])
    project.env.update(ANSIBLE_STDOUT_CALLBACK=callback, PYTHONUNBUFFERED=unbuffered)
    play = f"timeout 30 {project.ansible_playbook} -i {project.inventory_file} boardlab.nsight.doctor"

    played = project.run("bash", "-c", f"{play} {ending}; exit ${{PIPESTATUS[0]}}", check=False)

    assert played.rc in (0, 2) and (project.results / "doctor.html").exists()
    assert "Broken pipe" not in played.output and ("output is lost" in played.output) == ("full" in ending)
