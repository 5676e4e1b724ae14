"""No step of the runner outlasts a stop, or its own time."""

import contextlib
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._api import results
from ansible_collections.boardlab.nsight.plugins.module_utils._api.starting import new_order
from ansible_collections.boardlab.nsight.plugins.module_utils._paths import SYSTEM
from ansible_collections.boardlab.nsight.plugins.module_utils._runner import recovery
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.processes import descendants, is_alive
from tests.integration.jobs.helpers import eventually
from tests.support.slow_steps import ENDLESS_EXPORT, ENDLESS_QUERY, SLOW_FOLDERS

BARE = {"tool": "none", "command": "true"}
SHORT_GRACE = """
from boardlab_nsight._runner import deadlines
from boardlab_nsight._runner.supervision import side_commands
deadlines.SAVING_GRACE_S = side_commands._GRACE_S["after"] = 0.3
"""


@pytest.fixture
def stopped(runner):
    """Runs a job, stops it once the condition holds, and answers with its result."""
    with contextlib.ExitStack() as cleanup:

        def run(job, condition, stand_in=""):
            runner.before_main = SHORT_GRACE + stand_in
            process = runner.start({**BARE, **job})
            cleanup.callback(process.kill)
            eventually(condition, 20)
            process.terminate()
            assert process.wait(10) == 0
            return runner.results()["demo/1"]

        yield run


def test_after(runner, stopped):
    result = stopped({"after": ["sh", "-c", "touch begun; sleep 30"]}, (runner.work / "begun").exists)
    assert result.codes() == ["interrupted"] and "during after" in result.messages


def test_a_long_grace_that_has_begun(runner, stopped):
    job = {"command": ["sh", "-c", "trap 'touch told' TERM; while :; do sleep 0.1; done"], "duration": 1}
    short = "from boardlab_nsight._runner.supervision import supervisor; supervisor._AFTER_STOP_S = 0.3"
    result = stopped({**job, "stop_grace": 600}, (runner.work / "told").exists, short)
    assert result.codes() == ["interrupted"]


def test_gathering_artifacts(runner, stopped):
    job = {"command": ["sh", "-c", "mkdir slow; cd slow; seq 200 | xargs mkdir"], "after": "touch ended"}
    result = stopped({**job, "artifacts": "**/a"}, (runner.work / "ended").exists, SLOW_FOLDERS)
    assert "told to stop while gathering the artifacts" in result.messages and str(runner.work) in result.messages


def test_the_checksum_of_a_huge_artifact(runner, stopped):
    job = {"command": "truncate -s 2T huge", "after": f"touch {runner.work}/ended", "artifacts": "huge", "cwd": ""}
    runner.policy["min_free_mb"] = 10
    result = stopped(job, (runner.work / "ended").exists)
    (left,) = Path(runner.spool.folder).glob("left-artifacts/**/huge")
    assert str(left.parent) in result.messages and left.stat().st_size == 2**41


def test_placing_uploads(runner, stopped, tmp_path):
    """The user's file is as large as the one that was set aside earlier, so the two are compared."""
    (tmp_path / "model").write_text("sent")
    for name in ("model", "model.before-nsight"):
        with (runner.work / name).open("w") as stream:
            stream.truncate(2**40)
    result = stopped({"upload": [str(tmp_path / "model")]}, lambda: any(runner.work.glob(".*")))
    assert result.codes() == ["interrupted"] and "while placing the uploads" in result.messages
    assert [path.stat().st_size for path in runner.work.iterdir()] == [2**40] * 2


def test_reading_the_report_is_left_to_the_controller(runner, stopped):
    result = stopped({}, lambda: any(Path(runner.batch.results).glob("*/*/reading")), ENDLESS_QUERY)
    assert result.codes("warning") == ["interrupted"] and not result.manifest["unfinished"]["tried"]
    assert "reading" not in result.manifest["files"]


def test_reading_the_report_has_a_time_limit(runner):
    short = "from boardlab_nsight._runner import repeat; repeat.finishing_limit = lambda size: 0.2"
    runner.before_main = ENDLESS_QUERY + short
    process = runner.start(BARE)
    try:
        assert process.wait(10) == 0
    finally:
        process.kill()
    assert runner.results()["demo/1"].codes("warning") == ["timeout"]


def test_pulling_an_image(runner, stopped, tmp_path, monkeypatch):
    stand_in = tmp_path / "bin/docker"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\n[ "$1" != run ] || {{ touch {tmp_path}/pulling; exec sleep 30; }}\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(stand_in.parent), prepend=":")
    assert stopped({"container": "large"}, (tmp_path / "pulling").exists).codes() == ["interrupted"]


@pytest.mark.parametrize("stand_in", [ENDLESS_QUERY, ENDLESS_EXPORT], ids=["summary", "export"])
def test_reading_does_not_outlive_a_killed_runner(runner, stand_in):
    runner.before_main = stand_in
    process = runner.start(BARE)
    (mark,) = eventually(lambda: list(Path(runner.batch.results).glob("*/*/reading")), 20)
    readers = descendants(process.pid)
    process.kill()
    process.wait()

    assert runner.launch("recover").wait() == 0

    assert readers and not any(map(is_alive, readers)) and not list(mark.parent.glob(".*"))
    assert runner.results()["demo/1"].codes() == ["interrupted"]


def test_the_controller_waits_on_when_another_process_begins_the_recovery_first(runner, monkeypatch):
    order = new_order({**SYSTEM, "prefix": str(runner.work)}, runner.upload(BARE), runner.policy, "profile", "run")
    batch = runner.spool.add_batch(order)
    recover_all = recovery.recover_all
    monkeypatch.setattr(recovery, "recover_all", lambda spool: (batch.claim(), recover_all(spool)))

    status = results.wait({**SYSTEM, "spool": runner.spool.folder}, {batch.id: 0}, None, 1, "00" * 16)

    batch.release()
    assert (status["running"], status["finished"]) == ({batch.id: 0}, [])
