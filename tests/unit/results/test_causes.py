"""What explains a difference, and how the pages tell why a result is slow."""

import json
import re

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.durations import layer_row
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.summary import Summary
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.tables.registry import TABLES
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.files import InspectSettings
from ansible_collections.boardlab.nsight.plugins.plugin_utils._figures.causes import (
    cause_sentence,
    causes_of,
    telling_causes,
)
from ansible_collections.boardlab.nsight.plugins.plugin_utils._figures.outline import sections_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._inspection.inspector import Inspector
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.html.telemetry import overview_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.terminal.results import say_results
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.run import Run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.wording import share
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.analysing import summary_of
from tests.support.browser import open_page
from tests.support.made_up_capture import MS, PAGEABLE, Capture, thread_of
from tests.support.made_up_results import add_run, compare, record, row

from .test_pages import MARKUP, SCRIPT, text_of


def summary(**tables):
    return Summary.read(TABLES, tables)


def sentences(before, after, **options):
    return [cause_sentence(cause) for cause in causes_of(before, after, **options)]


def test_the_most_particular_row_comes_first_and_rows_may_be_new_or_gone():
    def net(conv_ms, extra):
        layers = [layer_row("conv", [conv_ms * MS] * 100, []), layer_row("pool", [MS] * 100, [])]
        kernels = [row("gemm", conv_ms), row(extra, 0.5 if extra == "old" else 0.25)]
        return summary(layers=layers, kernels=kernels, nvtx=[row("frame", conv_ms + 2)], cuda_api=[row("sync", 9)])

    assert sentences([net(4, "old")], [net(6, "young")]) == [
        "Layer conv on the GPU went from 400 ms to 600 ms.",
        "Kernel gemm went from 400 ms to 600 ms.",
        "Range frame on the host went from 600 ms to 800 ms.",
        "Kernel old is gone; it took 50.0 ms.",
        "Kernel young is new, and takes 25.0 ms.",
    ]


def test_scatter_between_repeats_and_a_table_that_one_side_lacks_explain_nothing():
    before = [summary(nvtx=[row("noisy", time), row("even", 1)]) for time in (8, 10, 12)]
    layers = [layer_row("conv", [MS], [])]
    after = [summary(nvtx=[row("noisy", time), row("even", 1.5)], layers=layers) for time in (9, 11, 13)]
    assert sentences(before, after) == ["Range even on the host went from 100 ms to 150 ms."]


def test_in_a_set_time_the_same_work_is_compared():
    before = summary(nvtx=[row("plan", 5, 100), row("draw", 5, 100)])
    after = summary(nvtx=[row("plan", 15, 50), row("draw", 5, 50)])
    assert sentences([before], [after], set_time=True) == [
        "Range plan on the host went from 250 ms to 750 ms for equal work."
    ]


def test_each_table_keeps_its_first_cause():
    def side(ms):
        return [summary(nvtx=[row(f"r{n}", ms * (9 - n)) for n in range(5)], memcpy=[row("upload", ms / 10)])]

    assert [cause["name"] for cause in telling_causes(causes_of(side(1), side(2)), 3)] == ["r0", "r1", "upload"]


@pytest.mark.parametrize(
    ("part", "text"), [(0, "0%"), (1, "under 0.1%"), (50, "0.5%"), (1718, "17%"), (9980, "99.8%"), (9999, "over 99.9%")]
)
def test_a_share_is_not_rounded_to_all_or_nothing(part, text):
    assert share(part, 10000) == text


def program(path, slow, name="solve"):
    """Uploads bound it, and two processes run `name`."""
    capture = Capture()
    capture.tables["PROCESSES"] = [(1, name), (2, "camera")]
    for at in range(100 * MS, 200 * MS, 10 * MS):
        capture.range("ExecutionContext::enqueue", at - 900, at, "TensorRT")
        capture.range(name, at - 800, at - 100, "TensorRT")
        capture.copy(at - 850, at, at + 8 * MS, host=PAGEABLE)
        capture.kernel(at - 500, at + 8 * MS, at + 9 * MS, name)
    capture.samples(slow, ["app!main", f"{name}!{name}"], thread_of(1))
    capture.samples(100, ["app!main", "app!same"], thread_of(2))
    capture.samples(40 * (slow < 200), ["app!main", "app!vanishes"], thread_of(2))
    return capture.write(path)


def add_program(results, run_id, slow):
    export = program(results.parent / f"{run_id}.sqlite", slow)
    document = json.loads(json.dumps(summary_of(str(export), str(results.parent)).document()))
    add_run(results, run_id, [{**document, "nvtx": [row("frame", slow / 100)]}], gate=[{"nvtx": "frame"}])
    (results.parent / "stacks.folded").rename(results / run_id / "orin/demo/1/stacks.folded")
    record(results, run_id)


def tones(page):
    return re.findall(r'<title>(\w+):[^<]*</title><rect class="(grew|shrank|same)"', page)


def test_a_run_leads_with_the_answer_and_draws_both_sides_of_a_change(results):
    add_program(results, "before", 100)
    add_program(results, "now", 300)
    assert compare(results)["causes"][0]["name"] == "solve"
    page = (results / "now/report.html").read_text()
    text = text_of(page)
    lead = text.partition("Against the baseline")[0]
    assert "Function solve went from 100 ms to 300 ms." in lead
    assert "Upload-bound: copies to the GPU take 80.0 ms (81%) of the steady part's 99.0 ms" in lead
    assert text.count("Upload-bound") == 1 and "Pin the host's buffers" in text and "camera process 2" in text
    assert {("solve", "grew"), ("same", "same"), ("vanishes", "shrank")} <= set(tones(page))

    (results / "before/orin/demo/1/stacks.folded").unlink()
    record(results, "now")
    page = (results / "now/report.html").read_text()
    assert "What changed" in page and not tones(page)


@pytest.mark.parametrize("name", ["<script>", MARKUP, SCRIPT])
def test_inspect_compares_two_files_and_names_stay_text(tmp_path, name):
    before, now = program(tmp_path / "<b>.sqlite", 100, name), program(tmp_path / "<i>.sqlite", 300, name)
    first, second = Inspector(tmp_path / "results", None, "", False).inspect_all([now, before], before)
    assert (first.path, first.causes, second.causes[0]["name"], second.findings) == (before, [], name, [])
    assert "went from 100 ms to 300 ms." in "".join(second.details())
    page = (second.folder / "report.html").read_text()
    assert "Against <b>.sqlite" in text_of(page) and name in text_of(page) and tones(page)
    assert not re.search(r"<(script|img|iframe)|url\(|@import", page)
    assert name != SCRIPT or open_page(second.folder / "report.html").console == []


def test_a_baseline_without_figures_is_an_error(tmp_path):
    (tmp_path / "notes.txt").write_text("hello\n")
    files = [program(tmp_path / "now.sqlite", 100)]
    first, second = Inspector(tmp_path / "results", None, "", False).inspect_all(files, tmp_path / "notes.txt")
    assert "no figures to compare with" in first.findings[0]["message"] and second.summary and not second.baseline


@pytest.mark.parametrize(
    ("typed", "is_file"),
    [("previous", False), ("last:7", False), ("v1.2", False), ("", False), ("sent", True), ("typo.nsys-rep", True)],
)
def test_inspect_ignores_a_baseline_that_is_meant_for_compare(tmp_path, monkeypatch, typed, is_file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sent").touch()
    assert InspectSettings({"nsight_baseline": typed}).baseline == (tmp_path / typed if is_file else None)


def test_power_is_drawn_on_the_captures_own_time_axis(tmp_path):
    stored = {"start_ns": 0, "step_ns": 10**9, "unix_time": 1000, "curves": {"compute": [0, 1, 1, 0]}}
    rows = "".join(f"{time},{power}\n" for time, power in ((990, 99000), (1001, 5000), (1003, 10000), (1010, 99000)))
    (tmp_path / "telemetry.csv").write_text("unix_time,power_mw\n" + rows)
    _, power = overview_of(sections_of(summary(overview=stored)).overview, None, tmp_path / "telemetry.csv")["lanes"]
    assert (power["mean"], power["area"]) == ("7.50 W", "25.0,100 25.0,50 75.0,0 75.0,100")


def test_a_page_folds_out_to_the_whole_table_also_for_a_summary_without_the_newer_parts(results):
    add_run(results, "r", [{"kernels": [row(f"k{n}", 100 - n) for n in range(50)], "graphs": [row("Graph 1", 9000)]}])
    text = text_of((results / "r/report.html").read_text())
    assert "44 more, with 319 s" in text and "k49 5.10 s" in text
    assert "CUDA graphs hide the kernels of 900 s (70%) of GPU work" in text


def test_the_terminal_says_what_bounds_a_result(results):
    add_program(results, "now", 100)
    said = []
    terminal = Terminal(lambda line, colour: said.append(line))
    say_results(terminal, [Run.read(results / "now")], {("now", "orin", "demo")})
    assert said[1].startswith("  Upload-bound: copies to the GPU take 80.0 ms")
