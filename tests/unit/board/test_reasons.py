"""A failure quotes the line that says why, and takes its remedy from it."""

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._diagnosis.reasons import with_reason
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import reader_of


@pytest.mark.parametrize(
    ("code", "said", "quoted", "remedy"),
    [
        (
            "container_failed",
            "Unable to find image 'x:latest' locally\ndocker: Error response from daemon: pull access denied for x.\n"
            "See 'docker run --help'.\n",
            "pull access denied for x.",
            "image's name",
        ),
        ("container_failed", "the input device is not a TTY\n", "not a TTY", "-it"),
        (
            "profiler_failed",
            "\x1b[31mError:\x07 Too many open files\x1b[0m\r\nbye\n",
            "Error: Too many open files",
            "ulimit -n",
        ),
        ("profiler_failed", "something else\n", "something else", "Act on that line"),
    ],
)
def test_the_cause_is_in_the_message(code, said, quoted, remedy):
    item = with_reason(code, "It failed.", said)
    assert item["message"].endswith(quoted) and remedy in item["remedy"]


NO_METRICS = """\
Illegal --gpu-metrics-devices usage.
None of the installed GPUs are supported:
{}
usage: nsys profile [<args>] [application] [<application args>]
Try 'nsys profile --help' for more information.
"""


@pytest.mark.parametrize(
    ("code", "said", "expected"),
    [
        ("profiler_failed", NO_METRICS.format(""), "gpu_unsupported"),
        ("container_failed", NO_METRICS.format("\tNVIDIA Thor - Insufficient privilege"), "needs_privileges"),
        ("service_failed", "Illegal --trace argument 'foo'\nTry 'nsys profile --help'", "option_unsupported"),
        ("profiler_failed", "Connection to the Agent lost.", "profiler_failed"),
        ("profiler_failed", "No reports were generated.", "profiler_failed"),
        ("container_failed", 'exec: "/bin/sh": stat /bin/sh: no such file or directory', "container_failed"),
    ],
)
def test_a_known_cause_gives_the_failure_its_code(code, said, expected):
    item = with_reason(code, "It failed.", said)
    assert item["code"] == expected and "--help' for more" not in item["message"]


def test_a_jobs_log_says_why_the_workload_failed_but_not_that_it_did(tmp_path):
    log = "[E] Serialization assertion failed.Version tag does not match.\n&&&& FAILED TensorRT.trtexec\n"
    (tmp_path / "output.log").write_text(log)
    options = {"expect": ["cuda"], "traced": [], "keep_export": False, "variables": [], "timeout": 5}
    cause, consequence = reader_of("nsys").finish(str(tmp_path), None, options)
    assert "--saveEngine" in cause["remedy"] and consequence["code"] == "no_report"


def test_a_log_that_ran_out_of_descriptors_explains_an_unreadable_report(tmp_path):
    (tmp_path / "report.nsys-rep").write_bytes(b"\0" * 64)
    (tmp_path / "profiler.log").write_text("open: Too many open files\n")
    options = {"expect": ["nvtx"], "traced": [], "keep_export": False, "variables": [], "timeout": 5}
    assert reader_of("nsys").finish(str(tmp_path), None, options)[0]["code"] == "too_many_files"
