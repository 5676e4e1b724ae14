"""The syntax of gates, and the statistics behind a verdict."""

import random

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.gates import check_figure_names, read_gates
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs
from ansible_collections.boardlab.nsight.plugins.plugin_utils._gate.noise import judge


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        (None, []),
        ({"nvtx": "infer"}, [{"nvtx": "infer", "stat": "median_ns"}]),
        ([{"Kernel": "a*", "stat": "Total", "percent": "3%"}], [{"kernels": "a*", "stat": "total_ns", "percent": 3}]),
        ([{"figure": "Latency"}, {"percent": 0}], [{"figure": "latency", "stat": "median_ns"}, {"percent": 0}]),
        ({"nvtx": "a", "stat": "P99", "max": "33.3 ms"}, [{"nvtx": "a", "stat": "p99_ns", "max": "33.3ms"}]),
        ({"nvtx": "a", "stat": "interval"}, [{"nvtx": "a", "stat": "interval_median_ns"}]),
        ({"layer": "*Conv*"}, [{"layers": "*Conv*", "stat": "mean_ns"}]),
        ({"function": "f", "process": "p"}, [{"functions": "f", "process": "p", "stat": "self_samples"}]),
        ({"figure": "mAP", "min": "0", "max": 1}, [{"figure": "mAP", "max": 1, "min": 0}]),
    ],
)
def test_gates_as_people_type_them(typed, parsed):
    assert read_gates(typed, "gate") == read_gates(parsed, "gate")
    assert [gate.document() for gate in read_gates(typed, "gate")] == parsed


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("infer", "must be a mapping"),
        ({"nvtxx": "a"}, "Did you mean nvtx?"),
        ({"energy": True}, "{figure: energy}"),
        ({"nvtx": "a", "kernels": "b"}, "names both"),
        ({"nvtx": " "}, "must not be empty"),
        ({"nvtx": "a", "stat": "p42"}, "p95_ns"),
        ({"kernel": "a", "stat": "interval_max"}, "cannot be"),
        ({"nvtx": "a", "max": 33}, "Write 33ms"),
        ({"nvtx": "a", "max": "33 MB"}, "ns, us"),
        ({"nvtx": "a", "max": "33,3ms"}, "must be a number"),
        ({"nvtx": "a", "max": "-1ms"}, "zero or more"),
        ({"nvtx": "a", "max": None}, "must be a number"),
        ({"nvtx": "a", "max": "1e999s"}, "must be a number"),
        ({"nvtx": "a", "stat": "count", "min": "3ms"}, "the number alone"),
        ({"nvtx": "a", "min": "1s", "max": "20ms"}, "min above its max"),
        ({"figure": "peak_power", "max": 15}, "Write 15W"),
        ({"max": "3ms"}, "does not say for what"),
        ({"figure": "fps", "process": "a"}, "the whole job"),
        ({"percent": 3, "stat": "max_ns"}, "has a stat"),
        ({"nvtx": "a", "percent": -1}, "zero or more"),
    ],
)
def test_a_bad_gate_is_refused_with_its_cause(typed, words):
    with pytest.raises(Refusal) as refusal:
        read_gates([typed], "demo.gate")
    (item,) = refusal.value.findings
    assert "demo.gate[0]" in item["message"] and words in item["message"] + item["remedy"]


def test_a_misspelt_figure_is_refused_before_the_job_runs():
    with pytest.raises(Refusal) as refusal:
        parse_jobs([{"name": "demo", "command": "./app", "gate": [{"figure": "enrgy"}]}])
    assert refusal.value.findings[0]["remedy"] == "Did you mean energy?"


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ([[100]], [106], "regressed"),
        ([[100]], [105], "passed"),
        ([[100, 101, 99]], [104, 104.5, 103], "passed"),
        ([[100, 101, 99]], [110, 111, 109], "regressed"),
        ([[100, 101, 99]], [90, 91, 89], "improved"),
        ([[100, 120, 85]], [110, 90, 130], "inconclusive"),
        ([[100, 120, 85]], [210, 190, 230], "regressed"),
        # One disturbed repeat neither hides a regression nor makes one.
        ([[100, 100.5, 160]], [110, 111, 110.5], "regressed"),
        ([[100, 101, 99]], [100, 101, 300], "passed"),
        # Steady repeats, on nights that differ.
        ([[night, night + 0.1] for night in (100, 108, 93, 105, 95, 110, 92)], [108, 108.1], "inconclusive"),
        ([[night] for night in (100, 101, 99, 100.5, 99.5, 100, 140)], [108], "regressed"),
        ([[0, 0]], [0, 0], "passed"),
        ([[0, 0]], [1, 1], "regressed"),
    ],
)
def test_verdicts_at_a_limit_of_five_percent(baseline, candidate, verdict):
    assert judge(baseline, candidate, 5, higher_is_better=False).verdict == verdict


def test_less_throughput_is_worse():
    assert [judge([[100]], [now], 5, higher_is_better=True).verdict for now in (90, 110)] == ["regressed", "improved"]


def test_noise_is_unknown_only_without_any_second_value():
    assert judge([[100]], [100], 5, False).noise_percent is None
    assert judge([[100], [101]], [100], 5, False).noise_percent > 0
    assert judge([[100]], [100, 100], 5, False).noise_percent == 0


def test_a_stat_is_refused_on_a_figure_that_has_none_unless_it_is_the_jobs_own():
    gates = read_gates({"figure": "energy", "stat": "max"}, "demo.gate")
    check_figure_names(gates, ["energy"], "demo.gate")
    with pytest.raises(Refusal, match="has a stat"):
        check_figure_names(gates, [], "demo.gate")


def share_failed(before, now, runs=1, slowdown=0, spread=2, limit=0):
    draw = random.Random(1).gauss

    def verdict():
        baseline = [[draw(100, spread) for _ in range(before)] for _ in range(runs)]
        return judge(baseline, [draw(100 + slowdown, spread) for _ in range(now)], limit, False).verdict

    return sum(verdict() == "regressed" for _ in range(2000)) / 2000


@pytest.mark.parametrize(
    ("before", "now", "runs"), [(1, 2, 1), (2, 1, 1), (2, 2, 1), (3, 1, 1), (3, 3, 1), (5, 5, 1), (1, 1, 3), (1, 1, 7)]
)
def test_chance_alone_fails_about_one_time_in_twenty_or_less_even_with_no_limit(before, now, runs):
    assert 0.01 < share_failed(before, now, runs) < 0.07


@pytest.mark.parametrize(("repeats", "spread", "caught"), [(2, 1, 0.99), (3, 1, 0.99), (3, 2, 0.93), (5, 2, 0.99)])
def test_ten_percent_slower_is_caught(repeats, spread, caught):
    assert share_failed(repeats, repeats, slowdown=10, spread=spread, limit=5) >= caught
