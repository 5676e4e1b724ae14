"""The molecule scenarios."""

import json

import pytest

from tests.lab import rootfs
from tests.lab.kinds import KINDS
from tests.support.checkout import CHECKOUT


def molecule(project, *args):
    project.env["MOLECULE_GLOB"] = "molecule/*/molecule.yml"
    project.env["MOLECULE_EPHEMERAL_DIRECTORY"] = str(project.dir / "molecule")
    project.env["NSIGHT_TEST_CACHE_DIR"] = str(project.cache_dir)
    return project.run("env", "-C", CHECKOUT, "molecule", *args)


@pytest.mark.timeout(1200)
def test_one_setup_and_one_profile_serve_a_mixed_lab(project):
    for kind in KINDS.values():
        rootfs.base(kind.suite, kind.arch)  # skips where there is no lab
    try:
        output = molecule(project, "test", "--destroy=never").output
        results = project.dir / "molecule/results/latest"
        assert {path.parts[-4] for path in results.glob("*/demo/1/manifest.json")} == set(KINDS)
        # Before the lab is up, Ansible rightly warns that there is no host.
        assert "[WARNING]" not in output[output.index("boardlab.nsight.setup") :]
    finally:
        molecule(project, "destroy")


def test_the_acceptance_scenario_runs_and_leaves_the_board_as_it_was(new_board, builds, project):
    board = new_board("trixie")
    output = project.dir / "acceptance"
    inventory = project.inventory(
        [board], nsight_tools=["nsys"], nsight_nsys_source=builds.nsys_tree(), acceptance_dir=output
    )
    project.env["NSIGHT_INVENTORY"] = str(inventory)
    molecule(project, "test", "-s", "acceptance")

    assert json.loads((output / "latest/trixie/marks/1/manifest.json").read_text())["status"] == "ok"
    assert json.loads((output / "doctor.json").read_text())["hosts"]["trixie"]["tools"]
    assert board.run("find /opt /var/lib /usr/local/bin -maxdepth 1 -name 'ns*'").stdout == ""
