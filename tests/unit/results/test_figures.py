"""What gates can watch: tails, processes, layers, functions, the job's own figures, and budgets."""

import json
import shutil

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.durations import layer_row, timing_row
from tests.support.analysing import summary_of
from tests.support.made_up_results import add_run, compare, infer, outcome, pair_of_runs, row

FPS = {"fps": {"better": "higher", "unit": "", "counts": True}}


def failing(entry):
    return [check["label"] for check in entry["checks"] if check["verdict"] in ("regressed", "over_budget")]


def calls(name, times_ms, **more):
    return {**timing_row(name, len(times_ms), sorted(round(time * 1e6) for time in times_ms)), "loading": False, **more}


def frames(*times_ms):
    return [{"nvtx": [calls("frame", times_ms)]}] * 3


def process(name, only_range):
    return {"name": name, "instance": 1, "pid": 7, "nvtx": [only_range]}


def processes(*named, range_name="callback"):
    own = [process(name, calls(range_name, [time] * 10)) for name, time in named]
    return [{"nvtx": [calls(range_name, [time for _, time in named] * 10)], "processes": own}] * 3


def as_released(summaries):
    """Without what the release did not record."""
    fields = ("name", "count", "total_ns", "median_ns", "mean_ns", "min_ns", "max_ns", "stddev_ns")
    tables = ("nvtx", "kernels", "graphs")
    return [
        {table: [{key: item[key] for key in fields} for item in summary.get(table, [])] for table in tables}
        for summary in summaries
    ]


@pytest.mark.parametrize(
    ("before", "now", "caught"),
    [
        ([10] * 200, ([10] * 19 + [80]) * 10, ["p99", "mean"]),
        ([10] * 200, ([10] * 49 + [20]) * 4, ["p99"]),
        # A slow first call hides the stalls from the percentile, and short calls stall by less than the scheduler does.
        ([100] + [10] * 59, [100] + ([10] * 19 + [80]) * 3, ["mean"]),
        ([0.1] * 200, ([0.1] * 19 + [0.8]) * 10, ["mean"]),
        ([10] * 200, [10] * 199 + [80], []),
        ([10] * 30, [10] * 29 + [25], []),
    ],
)
def test_the_default_gate_sees_stalls_and_forgives_a_hiccup(results, before, now, caught):
    pair_of_runs(results, frames(*before), frames(*now))
    assert failing(compare(results)) == [f"range frame ({stat})" for stat in caught]


@pytest.mark.parametrize(
    ("before", "now", "caught"),
    [
        ({"a": 20, "b": 20, "c": 20}.items(), {"a": 20, "b": 60, "c": 20}.items(), ["b"]),
        ([("py", 20)] * 3, [("py", 20), ("py", 60), ("py", 20)], ["the slowest py"]),
        ([("old", 20)] * 3, [("new", 20), ("new", 60), ("new", 20)], ["the slowest process"]),
        ([("py", 5), ("py", 50), ("py", 90)], [("py", 15), ("py", 50), ("py", 90)], ["the 3rd slowest py"]),
        ([("py", 5), ("py", 50), ("py", 90)], [("py", 90), ("py", 5), ("py", 50)], []),
        ([("py", 20)] * 4, [("py", 20)] * 3, []),
    ],
)
def test_the_default_gate_sees_one_slow_process_in_whatever_order_they_start(results, before, now, caught):
    pair_of_runs(results, processes(*before), processes(*now))
    entry = compare(results)
    assert [label for label in failing(entry) if "(median)" in label] == [
        f"range callback in {name} (median)" for name in caught
    ]
    assert caught or outcome(entry) == ["passed"]


def test_a_small_process_is_watched_beside_a_large_one(results):
    def summaries(plan_ms):
        rows = {"camera": calls("grab", [500] * 10), "planner": calls("plan", [plan_ms] * 10)}
        return [{"nvtx": [*rows.values()], "processes": [process(*item) for item in rows.items()]}] * 2

    pair_of_runs(results, summaries(2), summaries(6))
    assert failing(compare(results)) == ["range plan (median)"]


@pytest.mark.parametrize(
    ("gate", "labels", "verdict"),
    [
        ({"nvtx": "callback", "process": "planner"}, ["planner"], "regressed"),
        ({"process": "cam*"}, ["camera"], "passed"),
        ({"nvtx": "*", "process": "*"}, ["planner", "camera"], "regressed"),
        ({"nvtx": "callback", "process": "planer"}, [], "incomparable"),
    ],
)
def test_a_gate_on_one_process(results, gate, labels, verdict):
    before, now = (processes(("planner", time), ("camera", 20)) for time in (20, 60))
    pair_of_runs(results, before, now, gate=[gate])
    entry = compare(results)
    assert [check["label"] for check in entry["checks"]] == [f"range callback in {name} (median)" for name in labels]
    assert entry["verdict"] == verdict
    assert labels or "The processes are: planner, camera." in entry["findings"][0]["remedy"]


def test_a_process_answers_to_its_whole_name_where_linux_cut_it(results):
    gate = [{"nvtx": "callback", "process": "controller_server", "max": "10ms"}]
    add_run(results, "r", processes(("controller_serv", 20), ("camera", 20)), gate=gate)
    assert failing(compare(results)) == ["range callback in controller_serv (median)"]


def with_loading(load_ms, frame_ms):
    ranges = [calls("deserialize", [load_ms] * 300, loading=True), calls("frame", [frame_ms] * 10)]
    return [{"nvtx": ranges}] * 2


@pytest.mark.parametrize("stored", [list, as_released], ids=["", "baseline of the release"])
@pytest.mark.parametrize(("now", "expected"), [((50, 10), ["passed"]), ((5, 11), ["regressed", "regression!"])])
def test_loading_is_not_judged(results, stored, now, expected):
    pair_of_runs(results, stored(with_loading(5, 10)), with_loading(*now))
    assert outcome(compare(results)) == expected


def test_a_program_that_seems_to_do_nothing_but_load_keeps_its_gate(results):
    pair_of_runs(results, *([{"nvtx": [calls("solve", [time], loading=True)]}] * 2 for time in (900, 1000)))
    assert failing(compare(results)) == ["range solve (median)"]


def test_a_baseline_of_the_release_still_catches_stalls_and_passes_equal_code(results):
    add_run(results, "released", as_released(frames(*[10] * 200)))
    add_run(results, "stalls", frames(*([10] * 19 + [80]) * 10))
    assert failing(compare(results)) == ["range frame (mean)"]
    add_run(results, "equal", processes(*[("a", 10), ("b", 10)] * 10, range_name="frame"))
    assert outcome(compare(results, baseline="released")) == ["passed"]
    assert outcome(compare(results, baseline="equal", candidate="released")) == ["passed"]


def test_on_the_orin_sample_the_default_gate_leaves_out_the_engines_loading(results, samples, tmp_path):
    export = shutil.copy(samples / "sqlite/derived-3.20.3-jetson-orin-kernels-nvtx-graphs.sqlite", tmp_path)
    summaries = [summary_of(export, str(tmp_path)).document()] * 2
    add_run(results, "released", as_released(summaries))
    pair_of_runs(results, summaries, summaries)
    for baseline, total in (("before", "steady GPU time"), ("released", "GPU time")):
        entry = compare(results, baseline=baseline)
        labels = [check["label"] for check in entry["checks"]]
        assert labels[:2] == [total, "range TensorRT:ExecutionContext::enqueue (median)"]
        assert outcome(entry) == ["passed"] and not [text for text in labels if "Deserialize" in text or "Load" in text]


def rich(scale):
    loop = calls("loop", [10] * 98 + [10 * scale] * 2, interval_median_ns=33e6 * scale, interval_max_ns=40e6 * scale)
    functions = [
        {"name": "cv::resize(Mat&)", "module": module, "self_samples": 500 * scale, "total_samples": 600 * scale}
        for module in ("a.so", "b.so")
    ]
    return {
        "nvtx": [loop],
        "layers": [layer_row("/head/Conv + Relu", [2e6 * scale] * 5, []), layer_row("Softmax", [1e6] * 5, [])],
        "functions": functions,
        "cpu": {"samples": 4000},
        "figures": {"fps": 60 / scale, "delay": 20 * scale},
    }


def rich_run(results, run_id, scale, **manifest):
    figures = {**FPS, "delay": {"better": "lower", "unit": "ms", "counts": False}}
    add_run(results, run_id, [rich(scale)] * 3, figures=figures, peak_memory_bytes=scale * 2**30, **manifest)


@pytest.mark.parametrize(
    ("gate", "label", "now"),
    [
        ({"nvtx": "loop", "stat": "p99"}, "range loop (p99)", 20e6),
        ({"nvtx": "loop", "stat": "interval_median"}, "range loop (median interval)", 66e6),
        ({"nvtx": "loop", "stat": "interval_max_ns"}, "range loop (longest interval)", 80e6),
        ({"layer": "*Conv*"}, "layer /head/Conv + Relu (mean)", 4e6),
        ({"function": "resize"}, "function cv::resize (self samples)", 2000),
        ({"function": "resize", "stat": "total_percent"}, "function cv::resize (total percent)", 60),
        ({"figure": "FPS"}, "fps", 30),
        ({"figure": "peak_memory"}, "peak memory", 2**31),
    ],
)
def test_each_kind_of_figure_can_regress(results, gate, label, now):
    rich_run(results, "before", 1)
    rich_run(results, "now", 2, gate=[gate])
    (check,) = compare(results)["checks"]
    assert (check["label"], check["candidate"], check["verdict"]) == (label, now, "regressed")
    assert compare(results, candidate="before", baseline="now", gates={"demo": [gate]})["verdict"] == "improved"


def test_a_few_samples_more_are_chance(results):
    def sampled(count):
        return [{"functions": [{"name": "f", "module": "", "self_samples": count, "total_samples": count}]}] * 3

    pair_of_runs(results, sampled(4), sampled(6), gate=[{"function": "f"}])
    assert compare(results)["verdict"] == "inconclusive"


def test_the_jobs_own_figures_lead_the_default_gate_and_may_be_negative(results):
    figures = {**FPS, "reward": FPS["fps"], "energy_per_frame": {"better": "lower", "unit": "mJ", "counts": False}}
    for run_id, values in (("before", (60, -10, 5)), ("now", (61, -12, 9))):
        add_run(results, run_id, [{"figures": dict(zip(figures, values, strict=True))}] * 2, figures=figures)
    checks = compare(results)["checks"]
    assert [(check["label"], round(check["change_percent"]), check["verdict"]) for check in checks] == [
        ("fps", 2, "passed"),
        ("reward", -20, "regressed"),
    ]


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"nvtx": "loop", "stat": "p99", "max": "10ms"}, ""),
        ({"nvtx": "loop", "stat": "p99", "max": 10_000_000}, ""),
        ({"nvtx": "loop", "stat": "p99", "max": "9500 µs"}, "range loop (p99) is 10.0 ms, above its max of 9.50 ms."),
        ({"nvtx": "loop", "max": "0.009999s"}, "is 10.0 ms, 1.00 µs above its max of 10.0 ms."),
        ({"figure": "fps", "min": "60fps"}, ""),
        ({"figure": "fps", "min": 61}, "fps is 60, below its min of 61."),
        ({"figure": "delay", "max": "0.02s"}, ""),
        ({"figure": "delay", "max": "19900us"}, "above its max of 19.9 ms."),
        ({"figure": "peak_memory", "max": "1G"}, ""),
        ({"figure": "peak_memory", "max": "1 GB"}, "peak memory is 1.00 GiB, above its max of 954 MiB."),
        ({"function": "resize", "stat": "self_percent", "max": "20%"}, "is 25%, above its max of 20%."),
    ],
)
def test_a_budget_is_judged_on_a_first_run(results, gate, words):
    rich_run(results, "first", 1, gate=[gate])
    entry = compare(results)
    assert outcome(entry) == (["over_budget", "over_budget!"] if words else ["passed"])
    assert words in (results / "first/junit.xml").read_text()
    assert json.loads((results / "first/run.json").read_text())["verdict"] == ("failed" if words else "passed")
    assert "from zero" not in (results / "first/report.html").read_text()


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"nvtx": "lop", "max": "1s"}, "The largest rows are: loop."),
        ({"figure": "fsp", "min": 1}, "Did you mean fps?"),
        ({"figure": "delay", "max": "3W"}, "but that figure is in ms."),
        ({"figure": "energy", "max": "3J"}, "matches nothing"),
    ],
)
def test_a_budget_that_cannot_be_judged_fails(results, gate, words):
    rich_run(results, "first", 1, gate=[gate, {"figure": "fps", "min": 1}])
    entry = compare(results)
    assert outcome(entry) == ["incomparable", "gate_unmatched!"]
    assert words in entry["findings"][0]["message"] + entry["findings"][0]["remedy"]


@pytest.mark.parametrize(
    ("gates", "first", "second"),
    [
        ([{"max": "20ms"}], ["passed"], ["passed"]),
        ([{"max": "20ms", "percent": 5}], ["passed", "no_baseline"], ["regressed", "regression!"]),
        (
            [{"percent": 90}, {"max": "20ms"}, {"max": "12ms"}],
            ["passed", "no_baseline"],
            ["over_budget", "over_budget!"],
        ),
    ],
)
def test_a_budget_alone_sets_no_limit_on_change_and_no_budget_is_lost(results, gates, first, second):
    for run_id, time, expected in (("first", 10, first), ("second", 15, second)):
        add_run(results, run_id, infer(time, time), gate=[{"nvtx": "infer", **gate} for gate in gates])
        assert outcome(compare(results)) == expected


def test_a_budget_does_not_mind_the_baselines_conditions(results):
    gate = [{"kernel": "gemm", "max": "2ms"}]
    pair_of_runs(results, infer(1), [{"kernels": [row("gemm", 1)]}], gate=gate, tool={"name": "nsys", "version": "9"})
    assert outcome(compare(results)) == ["passed"]
