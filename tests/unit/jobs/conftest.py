import subprocess

import pytest

from tests.support.local_runner import LocalRunner


@pytest.fixture
def runner(tmp_path, builds):
    return LocalRunner(tmp_path, builds)


@pytest.fixture
def small_disk(tmp_path):
    """40 MiB."""
    folder = tmp_path / "small"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder], check=False).returncode:
        pytest.skip("only root can mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def cramped(small_disk, builds):
    """A runner whose spool and `work` are on that disk. A job needs 10 MiB of it."""
    runner = LocalRunner(small_disk, builds)
    runner.policy["min_free_mb"] = 10
    return runner
