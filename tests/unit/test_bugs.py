"""A bug gives its traceback at -vvv alone, and fails any test that does not declare it."""

import os
import re
import sys

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import error_findings, read_finding
from ansible_collections.boardlab.nsight.plugins.plugin_utils._task_result import TaskResult
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.checkout import CHECKOUT

TESTS = """
import subprocess, sys
from tests.support.bugs import watched_collections

BUG = '''
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import error_findings
error_findings({})
'''

def test_here():
    exec(BUG.format("KeyError('here')"))

def test_in_another_process():
    code = BUG.format("KeyError('there')")
    subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": str(watched_collections())}, check=True)

def test_no_bug():
    exec(BUG.format("OSError('full')"))

def test_declared(provoked_bugs):
    exec(BUG.format("KeyError('meant')"))

def test_declared_in_vain(provoked_bugs):
    pass
"""


def a_bug():
    def open_the_camera(login):
        try:
            int(login)
        except ValueError:
            raise LookupError("no camera at rtsp://admin:hunter22@cam1")  # noqa: B904

    try:
        open_the_camera("".join(["local", "value"]))
    except LookupError as error:
        return read_finding(error_findings(error)[0])


def test_the_traceback_has_the_frames_and_no_values(provoked_bugs):
    item = a_bug()
    assert re.findall(r", in (\w+)", item["traceback"]) == ["a_bug", "open_the_camera"]
    assert "hunter22" not in str(item) and "localvalue" not in str(item)


def test_only_vvv_shows_it_wherever_a_result_holds_the_finding(provoked_bugs):
    item, said = a_bug(), []
    job = {"name": "demo", "findings": [item], "figures": {"traceback": 1}}
    result = TaskResult(findings=[item], jobs=[job], details={"files": [{"findings": [item]}]})
    for wanted in (False, True):
        Terminal(lambda text, _: said.append(text), verbose=True, shows_tracebacks=wanted).say_findings([item])
        assert ("in open_the_camera" in said.pop()) is wanted
        assert str(result.document(wanted)).count("in open_the_camera") == 3 * wanted
    assert result.document(False)["jobs"][0]["figures"] == {"traceback": 1}


def test_a_test_fails_for_a_bug_that_it_does_not_declare(project):
    (project.dir / "test_sample.py").write_text(TESTS)
    project.env["PYTHONPATH"] = os.fspath(CHECKOUT)
    done = project.run(sys.executable, "-m", "pytest", "-p", "tests.conftest", "-rE", "test_sample.py", check=False)
    failed = re.findall(r"^ERROR \S+::(\w+)", done.output, re.M)
    assert done.rc and failed == ["test_here", "test_in_another_process", "test_declared_in_vain"]
    assert "KeyError: 'there'" in done.output
