"""Steps and drifts over the runs of a board and job."""

import json
import shutil

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._gate.shifts import find_shifts
from tests.support import nights
from tests.support.made_up_results import accept, compare, infer, outcome, record, write_result

WOBBLE = (0, 0.02, -0.02, 0.01, -0.01)


def add_nights(results, levels, first=1, summaries=lambda time: infer(time, time), **manifest):
    for night, level in enumerate(levels, first):
        fields = {"labels": {"commit": f"c{night}"}, "started": f"2026-01-01T00:{night:02}:00Z", **manifest}
        write_result(results, f"n{night}", summaries(level + WOBBLE[night % 5]), **fields)
    record(results, f"n{night}")


def points(entry):
    return [(point["kind"], point["run_id"], point["state"]) for point in entry["change_points"]]


def test_a_step_below_the_limit_is_named_with_its_commit_until_it_is_accepted(results):
    add_nights(results, [10] * 8 + [10.3] * 4)
    entry = compare(results)
    assert outcome(entry) == ["passed", "change_point"]
    sentence = "range infer (median) stepped from 10.0 ms to 10.3 ms (+3.0%) in run n9 (commit c9)."
    assert entry["findings"][0]["message"] == sentence and sentence in (results / "n12/summary.md").read_text()
    for page in ("index.html", "n12/report.html"):
        assert f"<title>{sentence}</title></line>" in (results / page).read_text()
    assert outcome(compare(results, change_points="ignore")) == ["passed"]
    assert outcome(compare(results, candidate="n8", change_points="fail")) == ["passed"]
    accept(results, candidate="n8")
    assert outcome(compare(results, change_points="fail")) == ["regressed", "change_point!"]
    assert "1 result regressed." in (results / "n12/report.html").read_text()
    accept(results, candidate="n9")
    entry = compare(results, change_points="fail")
    assert outcome(entry) == ["passed"] and points(entry) == [("step", "n9", "accepted")]


def test_a_drift_that_goes_on_after_it_was_accepted_is_reported_again(results):
    add_nights(results, [10] * 6 + [10 + 0.04 * night for night in range(1, 11)])
    ((kind, began, state),) = points(compare(results))
    assert (kind, state) == ("drift", "worse") and began in ("n6", "n7", "n8")
    accept(results)
    assert outcome(compare(results)) == ["passed"]
    add_nights(results, [10 + 0.04 * night for night in range(11, 25)], first=17)
    assert [state for _, _, state in points(compare(results))] == ["accepted", "worse"]


def test_a_step_that_was_undone_and_an_improvement_fail_nothing(results):
    add_nights(results, [10] * 6 + [11] * 4 + [10] * 4)
    entry = compare(results, change_points="fail")
    assert points(entry) == [("step", "n7", "undone"), ("step", "n11", "better")]
    assert outcome(entry) == ["passed", "change_point"]


def test_another_power_mode_is_no_step(results):
    add_nights(results, [10] * 8)
    add_nights(results, [14] * 4, first=9, conditions={"power_mode": "15W"})
    assert points(compare(results)) == []


def test_a_fall_in_a_figure_other_than_the_headline_is_found_and_gets_a_trend(results):
    job = {"figures": {"fps": {"better": "higher", "unit": ""}}, "gate": [{"nvtx": "infer"}, {"figure": "fps"}]}
    add_nights(
        results, [30] * 8 + [29] * 4, summaries=lambda fps: [{**infer(5)[0], "figures": {"fps": fps}}] * 2, **job
    )
    assert "fps stepped from 30.0 to 29.0 (-3.3%) in run n9" in compare(results)["findings"][0]["message"]
    assert "fps over runs" in (results / "index.html").read_text()


def test_runs_of_the_release_count_by_their_headline(results):
    add_nights(results, [10] * 8)
    for path in results.glob("n*/run.json"):
        stored = json.loads(path.read_text())
        del stored["results"][0]["figures"], stored["results"][0]["conditions"]
        path.write_text(json.dumps(stored))
        shutil.rmtree(path.parent / "orin")
    add_nights(results, [10.3] * 4, first=9)
    assert points(compare(results)) == [("step", "n9", "worse")]


@pytest.mark.parametrize(
    ("values", "firsts"),
    [
        ([5] * 20, []),
        ([0] * 10 + [3] * 5, [10]),
        ([-5] * 10 + [-4] * 5, [10]),
        ([5] * 10 + [9] + [5] * 10, []),
        ([5] * 10 + [9, 9], []),
        ([5] * 4 + [9] * 3, []),
    ],
)
def test_series_without_noise(values, firsts):
    assert [shift.first for shift in find_shifts(values)] == firsts


@pytest.mark.parametrize("outliers", [0, 0.05])
@pytest.mark.parametrize(("change", "found"), [("none", range(3)), ("step", (19, 20)), ("drift", (19, 20))])
def test_simulated_nights(change, found, outliers):
    assert sum(bool(nights.first_report(*nights.question(change, seed, outliers))) for seed in range(20)) in found
