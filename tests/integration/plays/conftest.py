"""One board under two names."""

import pytest

from tests.integration.jobs.helpers import job


@pytest.fixture
def pair(project, board):
    project.inventory({"a": board.host_vars(), "b": board.host_vars()}, nsight_jobs=[job()])
    return project
