"""Cleaning and share on every build of the lab, and on every sample report."""

import pytest

from tests.integration.jobs.helpers import job, outcome, profile, provision
from tests.support.gui import words_shown
from tests.support.leaks import export, unpack, with_frames_unpacked
from tests.support.planted import (
    assert_no_marker_is_shared,
    assert_results_arrive_clean,
    assert_same_events,
    plant_neighbour,
)

NEWEST = "2026.1"


@pytest.mark.parametrize(
    ("kind", "version", "arch"),
    [
        ("bullseye", "2020.4.3", "amd64"),
        ("bookworm", "2022.4.2", "amd64"),
        ("bookworm", "2023.4.4", "amd64"),
        ("trixie", NEWEST, "amd64"),
        ("jetpack7", "2023.4.4", "arm64"),
    ],
)
def test_no_planted_marker_comes_home_or_is_shared(new_board, project, builds, kind, version, arch):
    board, tree = new_board(kind), builds.nsys_tree(version, arch)
    target = next(tree.glob("target-*")).name
    project.inventory([board], nsight_tools=["nsys"], nsight_nsys_source=tree, nsight_nsys_target_dir=target)
    project.play("setup")
    assert_results_arrive_clean(board, project, builds.nsys_tree(NEWEST), timers=arch == "amd64")
    assert_no_marker_is_shared(board, project, builds.nsys_tree(NEWEST))


def test_every_sample_loses_its_environments_and_keeps_its_events(project, builds, samples):
    originals = sorted(samples.glob("nsys/*rep"))
    nsys = builds.nsys_tree(NEWEST)
    project.env["PATH"] += f":{next(nsys.glob('target-*'))}"
    said = project.play("share", {"nsight_files": originals}).output
    assert said.count("searched, and exported by nsys") == len(originals) > 0
    top = unpack(project.dir / "nsight-share.tar.gz", project.dir / "sent")
    for original in originals:
        copy = top / "files" / original.name / original.name
        has_environment = [b"\0PATH=/" in with_frames_unpacked(path) for path in (original, copy)]
        assert has_environment == [True, False], original.name
        sides = enumerate((original, copy))
        assert_same_events(
            *(export(nsys, path, project.dir / f"{original.name}.{side}.sqlite") for side, path in sides)
        )


def test_the_gui_draws_the_timeline_of_a_cleaned_report(new_board, project, builds, tmp_path):
    board = new_board("trixie")
    provision(project, [board], builds, NEWEST)
    plant_neighbour(board)
    profile(project, job())
    report = outcome(project, host="trixie").folder / "report.nsys-rep"
    cut = tmp_path / "cut.nsys-rep"
    cut.write_bytes(report.read_bytes()[:2000] + bytes(8000) + report.read_bytes()[10000:])

    rows = {"Threads", "NVTX"}
    assert rows <= words_shown(builds, report, tmp_path / "whole", rows)
    assert not rows & words_shown(builds, cut, tmp_path / "cut", rows)
