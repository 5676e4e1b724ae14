"""One real install and profile on this machine, with the demo's inventory and no root."""

import os
import subprocess
import sys

import pytest

from tests.integration.jobs.helpers import outcome
from tests.lab import debian
from tests.lab.cache import NATIVE_ARCH, lab_dir
from tests.support.checkout import CHECKOUT
from tests.support.leaks import found_in

MARKER = "neighbour-5d1c"


@pytest.fixture
def neighbour():
    sleep = [sys.executable, "-c", "import time; time.sleep(600)", MARKER]
    with subprocess.Popen(sleep, env={**os.environ, "DB_PASSWORD": MARKER}) as process:
        yield
        process.kill()


def test_setup_and_profile_end_in_a_clean_report_and_a_page(project, neighbour):
    (project.dir / "examples").symlink_to(CHECKOUT / "examples")
    project.cache_dir = lab_dir() / "local-cache"
    args = ["-i", "examples/demo/inventory.yml"]
    if NATIVE_ARCH != "amd64":
        args += ["-e", "@examples/demo/debian.yml", "-e", f"demo_mirror={debian.mirror()}"]

    project.play("setup", args=args)
    project.play("profile", args=args)

    result = outcome(project, host="localhost")
    assert result.is_good and result.ranges == {"infer": 20, "preprocess": 20}
    assert "report.nsys-rep" in result.manifest["files"] and not found_in(result.folder.rglob("*"), [MARKER])
    assert "infer" in (project.results / "latest/report.html").read_text()
