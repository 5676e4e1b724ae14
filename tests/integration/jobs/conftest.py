import pytest


@pytest.fixture
def user(project, board):
    """A fresh project whose inventory is that board."""
    project.inventory(board)
    return project
