"""The rows that end a run of one job, and the job that nsight_command makes."""

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import finding
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.one_command import CommandSettings
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.top_rows import say_top_rows
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.made_up_results import add_run, infer, row


def top_rows(results, run_id):
    said = []
    say_top_rows(Terminal(lambda text, colour: said.append(text)), results, run_id, ("orin", "demo"))
    return [" ".join(line.split()) for line in "\n".join(said).splitlines()]


def sampled(count, period_ns):
    functions = [{"name": "blur", "module": "app", "self_samples": count, "total_samples": count}]
    return {"functions": functions, "cpu": {"samples": count, "period_ns": period_ns, "period_setting": period_ns}}


def test_kernels_come_first_with_their_change_since_the_last_run_that_went_well(results):
    add_run(results, "r1", [{"kernels": [row("gemm", 2)], **sampled(10, 10**6)}])
    add_run(results, "r2", infer(1), findings=[finding("workload_failed", "It crashed.")])
    add_run(results, "r3", [{"kernels": [row("gemm", 3), row("relu", 1)], **sampled(10, 10**6)}])
    lines = top_rows(results, "r3")
    assert lines[0] == "orin demo, against r1:"
    assert lines[2:4] == ["300 ms +50.0% gemm", "100 ms new relu"]
    assert lines[-1] == "Largest change: Kernel gemm went from 200 ms to 300 ms."


def test_another_rate_of_sampling_is_not_a_change(results):
    add_run(results, "r1", [sampled(100, 4 * 10**6)])
    add_run(results, "r2", [sampled(400, 10**6)])
    assert top_rows(results, "r2")[1:] == ["Functions, CPU time", "400 ms +0.0% blur"]


@pytest.mark.parametrize(
    ("command", "name"), [("./app --frames 3", "app"), ("python3 -u a/infer.py", "infer.py"), ("sh -c ./app", "sh")]
)
def test_a_command_is_named_after_its_program_or_script(command, name):
    assert CommandSettings({"nsight_command": command}).job()["name"] == name


@pytest.mark.parametrize("typed", ["build/app,model.onnx", "[build/app, 'model.onnx']", ["build/app", "model.onnx"]])
def test_several_uploads_are_read_as_the_command_line_gives_them(typed):
    job = CommandSettings({"nsight_command": "./app", "nsight_upload": typed}).job()
    assert job["upload"] == ["build/app", "model.onnx"]
