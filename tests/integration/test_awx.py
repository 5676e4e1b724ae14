"""The parts of AWX that can run without it: ansible-runner's pipeline, and job slicing."""

import contextlib
import json
import shutil

import yaml

from tests.support import main_job
from tests.support.project import Project


def test_the_main_job_passes_through_ansible_runner(new_board, builds, project):
    board = new_board("trixie")
    job = project.dir / "job"
    for folder in ("project", "inventory"):
        (job / folder).mkdir(parents=True)
    variables = main_job.variables(builds) | {"nsight_results_dir": project.results, "nsight_run_id": "awx-7"}
    shutil.move(project.inventory([board], **variables), job / "inventory")
    plays = [{"import_playbook": f"boardlab.nsight.{verb}"} for verb in ("setup", "profile")]
    (job / "project/main.yml").write_text(yaml.safe_dump(plays))

    pipeline = "ansible-runner transmit job -p main.yml | ansible-runner worker | ansible-runner process job --ident 7"
    project.run("bash", "-o", "pipefail", "-c", pipeline)

    assert next(job.glob("artifacts/**/status")).read_text() == "successful"
    main_job.assert_came_home(project.results / "awx-7", board.name)
    events = [json.loads(path.read_text()) for path in job.glob("artifacts/**/job_events/*.json")]
    (stats,) = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    summary = stats["artifact_data"]["nsight_summary"]
    assert (summary["run_id"], summary["status"], summary["results"]) == ("awx-7", "ok", 1)


def test_two_concurrent_slices_give_one_run_and_one_lock_file(new_board, builds, project, tmp_path_factory):
    boards = [new_board("bookworm"), new_board("trixie")]
    lock_file = project.dir / "nsight.lock.yml"
    shared = {"nsight_results_dir": project.results, "nsight_lock_file": lock_file, "nsight_run_id": "awx-8"}
    with contextlib.closing(Project(tmp_path_factory.mktemp("slice"))) as second:
        slices = [project, second]
        for one, board in zip(slices, boards, strict=True):
            one.inventory([board], **main_job.variables(builds), **shared)
        for playbook in ("setup", "profile"):
            running = [one.start(playbook) for one in slices]
            assert [Project.finish(process).rc for process in running] == [0, 0]

    run = project.results / "awx-8"
    assert [path.parent for path in project.results.glob("awx*/run.json")] == [run]
    for board in boards:
        main_job.assert_came_home(run, board.name)
        for merged in ("run.json", "report.html", "junit.xml"):
            assert board.name in (run / merged).read_text()
    assert set(yaml.safe_load(lock_file.read_text())["hosts"]) == {"bookworm", "trixie"}
