"""A short run of the fault test. `make soak` is the long one."""

import contextlib

from tests.soak.faults import PLAYBOOKS, Soak


def test_each_playbook_survives_a_fault(project, new_board, builds):
    soak = Soak(project, new_board("bookworm"), builds, seed=0)
    with contextlib.closing(soak.link):
        soak.run(len(PLAYBOOKS))
    assert {playbook for playbook, _ in soak.struck} == set(PLAYBOOKS) and soak.finished
