"""The order of a matrix's repeats, and what each repeat records of its workload."""

import sys

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._runner.runner import groups, turns
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs

MIB = 1024 * 1024


def order(*jobs):
    parsed = [item.job for item in parse_jobs([{"command": "./app {v}", **job} for job in jobs])]
    return [" ".join("".join(job["matrix"].values()) for job in turns(group)) for group in groups(parsed)]


def test_every_other_round_is_reversed():
    assert order({"name": "a", "matrix": {"v": ["A", "B"]}, "repeat": 3}) == ["A B B A A B"]
    assert order({"name": "a", "matrix": {"v": ["A", "B", "C"]}, "repeat": 2}) == ["A B C C B A"]
    assert order({"name": "a", "matrix": {"repeat": [1, 3]}}) == ["1 3 3 3"]


def test_neither_power_modes_nor_jobs_take_turns():
    modes = {"name": "a", "matrix": {"v": ["A", "B"], "power_mode": ["x", "y"]}, "repeat": 2}
    assert order(modes, {"name": "b", "matrix": {"v": ["C"]}, "repeat": 2}) == ["Ax Bx Bx Ax", "Ay By By Ay", "C C"]


def test_the_runner_takes_turns_and_measures_the_memory_of_the_workloads_processes(runner):
    hold = f"{sys.executable} -c 'import time; kept = b\"x\" * ({{mib}} << 20); time.sleep(0.7)'"
    job = {"command": ["sh", "-c", f"{hold} & {hold}; wait"], "trace": "osrt", "repeat": 2}
    results = runner.run({**job, "matrix": {"mib": [20, 120]}, "versus": "mib"})

    assert list(results) == ["demo-mib-20/1", "demo-mib-120/1", "demo-mib-120/2", "demo-mib-20/2"]
    small, large = (results[f"demo-mib-{mib}/2"].manifest for mib in (20, 120))
    assert (large["status"], large["versus"]) == ("ok", {"axis": "mib", "first": "20"})
    assert large["peak_memory_bytes"] - small["peak_memory_bytes"] == pytest.approx(200 * MIB, rel=0.05)
