"""The main job on the oldest supported ansible-core, the one that changed templating, and the newest."""

import pytest

from tests.lab.interpreters import CORES
from tests.support import main_job


@pytest.mark.parametrize("release", CORES)
def test_the_main_job_runs_without_a_warning(new_board, builds, project, cores, release):
    board = new_board("bookworm")
    project.ansible_playbook = cores[release]
    project.inventory([board], user="careful", **main_job.variables(builds))

    runs = [project.play(playbook) for playbook in ("setup", "setup", "profile", "doctor")]

    assert [bool(run.recap[board.name]["changed"]) for run in runs[:2]] == [True, False]
    main_job.assert_came_home(project.results / "latest", board.name)
    assert [line for run in runs for line in run.warnings] == []
