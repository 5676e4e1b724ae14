import pytest

from tests.support.local_runner import LocalRunner


@pytest.fixture
def runner(tmp_path, builds):
    return LocalRunner(tmp_path, builds)
