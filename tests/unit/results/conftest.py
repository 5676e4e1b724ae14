import pytest


@pytest.fixture
def results(tmp_path):
    """A results folder that does not exist yet."""
    return tmp_path / "results"
