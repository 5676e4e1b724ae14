"""What a pass means: the run, its repeats and its baseline. test_accounting.py has the work and the figures."""

import json
import random
import re

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal, finding
from ansible_collections.boardlab.nsight.plugins.plugin_utils._jobs.recording import Arrival, record_arrivals
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.layout import open_run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.run import Run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._task_result import TaskResult
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.made_up_results import (
    accept,
    add_run,
    compare,
    compare_all,
    infer,
    made_up_manifest,
    outcome,
    record,
    write_result,
)

REGRESSED = ["regressed", "regression!"]


def steady(ms):
    return infer(ms, ms * 1.004, ms * 0.996)


def nights(results, *times_ms, **options):
    """Profile and compare, night after night. Gives the verdicts."""
    verdicts = []
    for ms in times_ms:
        add_run(results, f"n{len(list(results.glob('n*'))) + 1}", steady(ms))
        verdicts.append(compare(results, **options)["verdict"])
    return verdicts


def method(**options):
    return {**made_up_manifest("demo", 1)["method"], **options}


def test_a_command_judges_its_own_run_whoever_else_wrote_meanwhile(results):
    add_run(results, "base", steady(20))
    add_run(results, "mine", steady(100))
    add_run(results, "theirs", steady(20))
    entry = compare(results, made=["mine"])
    assert outcome(entry) == REGRESSED and entry["baseline_runs"] == ["base"]


def test_a_command_that_failed_to_make_a_run_judges_no_other(results):
    nights(results, 20, 20)
    with pytest.raises(Refusal, match=r"made no run\. It fails step 1"):
        compare(results, made=[])


def test_an_id_that_is_used_again_is_the_latest_run(results):
    add_run(results, "pr-9", steady(20), labels={"commit": "a"})
    add_run(results, "pr-10", steady(20))
    add_run(results, "pr-9", steady(200), first=4, id="again/demo", labels={"commit": "b"})
    entry = compare(results)
    assert (entry["verdict"], entry["baseline_runs"]) == ("regressed", ["pr-10"])


@pytest.mark.parametrize("damage", ["killed", "cut"])
def test_a_newer_run_that_is_unfinished_or_unreadable_fails(results, damage):
    nights(results, 20, 20)
    if damage == "killed":
        open_run(results, "last", {})
    else:
        add_run(results, "last", steady(90))
        (results / "last/run.json").write_text("{")
    for judge in (compare, accept):
        with pytest.raises(Refusal, match=r"newest run, last, .* step 1"):
            judge(results)
    assert compare(results, candidate="n2")["verdict"] == "passed"


def test_an_older_run_that_is_unfinished_or_unreadable_does_no_harm(results):
    open_run(results, "killed", {})
    nights(results, 20, 20, 20)
    (results / "n1/run.json").write_text("{")
    assert compare(results)["verdict"] == "passed"


def test_a_run_that_lacks_a_repeat_fails_until_it_arrives_and_is_no_baseline(results):
    nights(results, 20)
    add_run(results, "half", infer(20), ordered=2)
    entry = compare(results, incomparable="warn")
    assert (outcome(entry), entry["step"]) == (["missing", "run_unfinished!"], 2)
    assert "| 1 of 2 |" in (results / "half/summary.md").read_text()
    assert [item["code"] for item in accept(results).findings] == ["run_unfinished"]
    add_run(results, "later", steady(20))
    assert compare(results)["baseline_runs"] == ["n1"]
    add_run(results, "half", infer(20), first=2, ordered=2)
    assert compare(results)["verdict"] == "passed"


@pytest.mark.parametrize(
    "second", [{"labels": {"commit": "b"}}, {"job_key": "other uploads"}, {}], ids=["labels", "job", "on the board"]
)
def test_plays_that_measured_different_things_are_not_pooled(results, second):
    nights(results, 20)
    add_run(results, "pr-7", steady(20), job_key="k")
    add_run(results, "pr-7", steady(60), first=4, **{"id": "second/demo", "job_key": "k", **second})
    entry = compare(results)
    assert outcome(entry) == [*REGRESSED, "repeats_set_aside"] and entry["checks"][0]["candidate"] == 60e6
    assert len(list(results.glob("pr-7/orin/demo/*/summary.json"))) == 6


def test_equal_plays_under_one_id_pool(results):
    nights(results, 20)
    add_run(results, "pr-7", infer(20), job_key="k")
    add_run(results, "pr-7", infer(20.2), first=2, id="second/demo", job_key="k")
    entry = compare(results)
    assert outcome(entry) == ["passed"] and entry["checks"][0]["candidate"] == 20.1e6


def test_pooling_hides_no_broken_budget(results):
    for first, ms in ((1, 20), (4, 45)):
        add_run(results, "pr", steady(ms), first=first, id=f"{first}/demo", gate=[{"nvtx": "infer", "max": "33ms"}])
    assert compare(results)["verdict"] == "over_budget"


def test_under_a_reused_id_an_earlier_commits_results_do_not_speak_for_the_new_one(results):
    for run_id, commit, jobs in (("base", "a", ["x", "y"]), ("pr", "b", ["x", "y", "tried"]), ("pr", "c", ["x2", "y"])):
        for job in jobs:
            play = {"first": 1 + 3 * (commit == "c"), "id": f"{commit}/{job}", "labels": {"commit": commit}}
            add_run(results, run_id, steady(20), job=job, **play)
    outcomes = {entry["job"]: outcome(entry) for entry in compare_all(results)}
    assert (outcomes["x"], outcomes["tried"]) == (["missing", "result_missing!"], ["missing", "repeats_set_aside"])
    assert re.search(r'orin,x,1,.*""b""', (results / "pr/summary.csv").read_text())


def test_an_id_that_is_used_again_keeps_its_first_play_as_a_baseline(results):
    add_run(results, "main", steady(20), labels={"commit": "a"})
    assert nights(results, 40) == ["regressed"]
    add_run(results, "main", steady(40), first=4, id="again/demo", labels={"commit": "c"})
    assert compare(results)["verdict"] == "regressed"


@pytest.mark.parametrize("how", ["another look", "another play"])
def test_a_run_that_has_been_red_never_becomes_a_baseline(results, how):
    nights(results, 20, 40)
    if how == "another look":
        assert compare(results, threshold_percent=200)["verdict"] == "passed"
    else:
        write_result(results, "n2", steady(40), first=4, id="again/demo")
        record_arrivals(Terminal(lambda *_: None), results, 0, [Arrival("orin", fetched("n2"), "n2")])
        assert Run.read(results / "n2").comparisons == {}
    assert nights(results, 40) == ["regressed"]


def fetched(run_id):
    return TaskResult(jobs=[{"run_id": run_id, "name": "demo"}])


def test_a_smaller_improvement_does_not_confirm_a_lucky_run(results):
    assert nights(results, 100, 50, 90, 90, 90)[1:] == ["improved", "improved", "improved", "passed"]


def test_accept_names_the_change_also_where_the_way_of_measuring_changed(results):
    nights(results, 20)
    add_run(results, "delayed", steady(60), method=method(delay=1.0))
    assert compare(results)["verdict"] == "incomparable"
    assert "(+200.0%)" in accept(results, reason="past the start").lines[0]


def test_a_timers_firings_are_never_pooled(results):
    nights(results, 20)
    for number, ms in enumerate((20, 20, 20, 100, 100), 1):
        add_run(results, "20260101-scheduled", infer(ms), first=number, id=f"firing{number}/demo", trigger="timer")
    assert compare(results)["checks"][0]["change_percent"] == 400


def test_a_red_pipeline_stays_red_until_it_is_mended_or_accepted(results):
    assert nights(results, 20, 40, 40, 20, 40) == ["no_baseline", "regressed", "regressed", "passed", "regressed"]
    accept(results, reason="a larger model")
    assert nights(results, 40) == ["passed"]


def test_previous_takes_the_last_run_whatever_became_of_it(results):
    assert nights(results, 20, 40, 40, baseline="previous") == ["no_baseline", "regressed", "passed"]


def test_a_run_in_doubt_is_no_baseline(results):
    nights(results, 10)
    add_run(results, "doubt", infer(11, 9, 13))
    assert compare(results)["verdict"] == "inconclusive"
    assert nights(results, 11) == ["regressed"]


def test_an_improvement_counts_once_the_next_run_confirms_it(results):
    assert nights(results, 20, 15, 20, 20)[1:] == ["improved", "passed", "passed"]
    assert nights(results, 15, 15, 15, 20) == ["improved", "improved", "passed", "regressed"]


def test_a_baseline_can_be_an_accepted_json_elsewhere(results, tmp_path):
    nights(tmp_path / "main", 20)
    accept(tmp_path / "main")
    add_run(results, "pr", steady(30))
    assert outcome(compare(results, baseline=str(tmp_path / "main/accepted.json"))) == REGRESSED
    with pytest.raises(Refusal, match="is no file"):
        compare(results, baseline="acepted.json")


def test_a_job_that_is_gone_while_another_is_new_fails_until_it_is_accepted(results):
    def failing(run_id, job, ms):
        add_run(results, run_id, steady(20))
        add_run(results, run_id, steady(ms), job=job)
        entries = compare_all(results, gates={"demo": None, job: None})
        return [entry["job"] for entry in entries if "result_missing!" in outcome(entry)]

    failing("n1", "old", 20)
    assert failing("n2", "renamed", 100) == failing("n3", "renamed", 100) == ["old"]
    assert "orin old: accepted that it is gone" in accept(results).lines
    assert failing("n4", "renamed", 100) == []


def test_a_job_that_is_added_is_no_failure(results):
    nights(results, 20)
    for run_id, expected in (("n2", ["no_baseline", "no_baseline"]), ("n3", ["passed"])):
        add_run(results, run_id, steady(20))
        add_run(results, run_id, steady(500), job="more")
        assert list(map(outcome, compare_all(results))) == [["passed"], expected]


def test_a_result_that_is_missing_goes_on_failing(results):
    add_run(results, "both", steady(20), hosts=["orin", "thor"])
    for run_id in ("one", "one-again"):
        add_run(results, run_id, steady(20))
        assert outcome(compare_all(results)[1]) == ["missing", "result_missing!"]


def test_a_creep_fails_once_it_adds_up_to_the_limit(results):
    assert nights(results, 20, 20.4, 20.8, 21.2, 21.2)[1:] == ["passed", "passed", "regressed", "regressed"]
    entry = compare(results)
    assert entry["step"] == 5 and "since run n1 went from 20.0 ms to 21.2 ms" in entry["findings"][0]["message"]
    accept(results, reason="more checks")
    assert nights(results, 21.3) == ["passed"]


def test_nights_that_only_scatter_are_no_creep(results):
    draw = random.Random(1)
    assert set(nights(results, *(draw.gauss(20, 0.25) for _ in range(25)))[1:]) == {"passed"}


def test_another_warmup_is_named_and_not_blamed_on_the_code(results):
    add_run(results, "before", steady(20), method=method(warmup=5))
    add_run(results, "now", steady(72))
    entry = compare(results)
    assert (outcome(entry), entry["step"]) == (["incomparable", "conditions_differ!"], 4)
    assert entry["findings"][0]["message"] == "The job's warmup is 0; the baseline's was 5."


def test_the_newest_run_that_was_measured_in_the_same_way_is_the_baseline(results):
    add_run(results, "same", steady(20))
    add_run(results, "throttled", steady(30), findings=[finding("throttled", "Hot.")])
    add_run(results, "other", steady(30), method=method(cpu_sampling=True))
    add_run(results, "now", steady(30))
    assert compare(results)["baseline_runs"] == ["same"]


def test_experiments_stay_out_of_baselines_trends_and_the_latest_verdict(results):
    nights(results, 20)
    add_run(results, "try-sleep", steady(1), job="sleep", experiment=True)
    add_run(results, "old-commit", steady(90), experiment=True)
    assert nights(results, 30) == ["regressed"]
    add_run(results, "try-again", steady(5), experiment=True)
    assert compare(results)["checks"][0]["candidate"] == 30e6
    index = (results / "index.html").read_text()
    assert re.search(r"The latest run\s+regressed[^>]*>\s*<p><a [^>]*>n2<", index) and ">2 runs</small>" in index
    assert (results / "latest").resolve().name == "try-again"
    assert compare(results, candidate="try-again")["baseline_runs"] == ["old-commit"]


def test_where_there_are_only_experiments_they_are_judged(results):
    for run_id, ms in (("a", 20), ("b", 30)):
        add_run(results, run_id, steady(ms), experiment=True)
    assert outcome(compare(results)) == REGRESSED


@pytest.mark.parametrize("compared", [True, False])
def test_accept_says_what_it_accepts_wants_a_reason_and_keeps_what_it_replaces(results, compared):
    nights(results, 20)
    accept(results, reason="the first")
    add_run(results, "n2", steady(25))
    if compared:
        compare(results)
    with pytest.raises(Refusal, match=r"regressed: .* \(\+25.0%\) against n1"):
        accept(results)
    (line,) = accept(results, reason="a larger model").lines
    assert "in place of n1; range infer (median) went from 20.0 ms to 25.0 ms (+25.0%)" in line
    stored = json.loads((results / "accepted.json").read_text())
    assert [(entry["run_id"], entry["reason"]) for entry in stored["replaced"]] == [("n1", "the first")]


def test_the_index_shows_a_regression_against_its_baseline_on_its_second_night(results):
    nights(results, 20)
    accept(results)
    nights(results, 25, 25, baseline="accepted")
    assert '<span class="pill bad">+25.0%</span>' in (results / "index.html").read_text()


def test_a_step_that_was_accepted_is_marked_so_on_the_runs_page_too(results):
    for number, ms in enumerate([20] * 6 + [20.6] * 4, 1):
        add_run(results, f"n{number}", steady(ms))
    assert "change_point" in outcome(compare(results))
    accept(results)
    page = (results / "n10/report.html").read_text()
    assert "since accepted" in page and ">worse<" not in page


def test_a_large_change_is_told_once_and_in_words_that_fit(results):
    nights(results, 25.6, 10)
    assert "1 result improved" in (results / "n2/report.html").read_text()
    add_run(results, "tiny", infer(0.1, 0.12, 0.08), job="grows")
    add_run(results, "huge", infer(26, 27, 25), job="grows")
    (item,) = compare(results, only="grows")["findings"]
    assert item["message"] == "range infer (median) went from 100 µs to 26.0 ms: 260 times (limit 5%)."


@pytest.mark.parametrize("typed", [None, [{"nvtx": "infer"}]], ids=["recorded", "in nsight_jobs"])
def test_a_point_without_a_profiler_skips_the_gates_on_a_report(results, typed):
    point = {"job": "demo-tool-none", "job_name": "demo", "matrix": {"tool": "none"}, "tool": {"name": "none"}}
    for run_id in ("before", "now"):
        add_run(results, run_id, [{}] * 2, **point)
    assert outcome(compare(results, gates={"demo": typed})) == ["passed"]


def test_a_board_that_failed_is_not_accepted_as_gone(results):
    add_run(results, "both", steady(20), hosts=["orin", "thor"])
    add_run(results, "one", steady(20))
    record(results, "one", hosts={"thor": [finding("unreachable", "No route.")]})
    assert [line.partition(":")[0] for line in accept(results).lines] == ["orin demo"]
