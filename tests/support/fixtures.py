"""The lab as pytest fixtures. tests/conftest.py shows their use."""

import contextlib
import os

import pytest

from ..lab import interpreters
from ..lab.board import Board
from ..lab.builds import Builds
from ..lab.cache import UnavailableError, WrongArchitectureError
from . import bugs
from .main_job import WORKLOAD
from .project import Project


@contextlib.contextmanager
def _skip_without_lab():
    try:
        yield
    except WrongArchitectureError as error:
        pytest.skip(str(error))
    except UnavailableError as error:
        if os.environ.get("CI", "").lower() == "true":
            raise
        pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with _skip_without_lab():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with _skip_without_lab():
        return (yield)


def pytest_collection_modifyitems(items):
    """Files with a test that needs its own time limit start first, so that no worker ends up running one alone."""
    long_files = {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: item.path not in long_files)


def _board_factory():
    with contextlib.ExitStack() as boards:

        def new(kind, name=None, files=None):
            board = Board(kind, name, files)
            boards.callback(board.destroy)
            boards.enter_context(bugs.watching(board.rootfs))
            return board.start()

        yield new


@pytest.fixture
def new_board():
    yield from _board_factory()


@pytest.fixture(scope="module")
def new_module_board():
    yield from _board_factory()


@pytest.fixture
def project(tmp_path):
    with contextlib.closing(Project(tmp_path)) as made:
        yield made


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    with contextlib.closing(Project(tmp_path_factory.mktemp("module"))) as made:
        yield made


@pytest.fixture(scope="session")
def builds():
    return Builds()


@pytest.fixture(scope="session")
def workload():
    return WORKLOAD


class _OnDemand(dict):
    def __init__(self, make):
        self._make = make

    def __missing__(self, key):
        return self._make(key)


@pytest.fixture(scope="session")
def pythons():
    return _OnDemand(interpreters.board_python)


@pytest.fixture(scope="session")
def cores():
    return _OnDemand(interpreters.core)
