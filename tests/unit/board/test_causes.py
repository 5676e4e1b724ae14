"""A failure quotes the line that says why, and takes its remedy from it."""

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._analysis.causes import with_cause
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
            "newer nsys",
        ),
        ("profiler_failed", "something else\n", "something else", "Act on that line"),
    ],
)
def test_the_cause_is_in_the_message(code, said, quoted, remedy):
    item = with_cause(code, "It failed.", said)
    assert item["message"].endswith(quoted) and remedy in item["remedy"]


def test_a_log_that_ran_out_of_descriptors_explains_an_unreadable_report(tmp_path):
    (tmp_path / "report.nsys-rep").write_bytes(b"\0" * 64)
    (tmp_path / "profiler.log").write_text("open: Too many open files\n")
    options = {"expect": ["nvtx"], "traced": [], "keep_export": False, "variables": [], "timeout": 5}
    assert reader_of("nsys").finish(str(tmp_path), None, options)[0]["code"] == "too_many_files"
