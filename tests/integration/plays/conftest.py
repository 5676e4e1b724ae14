"""One board under two names, and each release of ansible-core."""

import pytest

from tests.integration.jobs.helpers import job
from tests.lab.interpreters import CORES


@pytest.fixture
def pair(project, board):
    project.inventory({"a": board.host_vars(), "b": board.host_vars()}, nsight_jobs=[job()])
    return project


@pytest.fixture(params=CORES)
def each_core(request, project, cores):
    project.ansible_playbook = cores[request.param]
