"""Stored documents: those of earlier releases, damaged ones, and bugs in the code that reads them."""

import json

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs import history, stored
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.history import History
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.records import Record
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.run import Run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.upgrade import upgrade
from tests.support.made_up_results import compare, infer, pair_of_runs, write_result


@pytest.fixture
def record(results):
    """The run.json of a run that was compared, with no cache of it."""
    pair_of_runs(results, infer(10, 10), infer(20, 20))
    compare(results)
    (results / "history.json").unlink()
    return results / "now/run.json"


def test_a_record_of_the_first_release_gains_todays_fields_and_its_file_stays(record):
    today = json.loads(record.read_text())
    old = {key: today[key] for key in ("format", "started", "labels", "status", "verdict", "results", "comparisons")}
    for key in ("figures", "conditions", "method", "flaws", "experiment", "unfinished"):
        del old["results"][0][key]
    for key in ("step", "versus", "change_points", "causes", "baseline_folder"):
        del old["comparisons"][0][key]
    del old["comparisons"][0]["checks"][0]["max"]
    record.write_text(json.dumps(old))
    run = History(record.parents[1]).latest()
    (figure,) = run["results"][0]["figures"]
    assert (run["run_id"], run["joined"]) == ("now", old["started"])
    assert (figure["key"], figure["value"], figure["verdict"]) == ("range infer (median)", 20e6, "regressed")
    assert Run.read(record.parent).comparisons["orin", "demo"]["checks"][0]["max"] is None
    assert record.read_text() == json.dumps(old)


def test_the_rows_of_an_old_summary_gain_todays_fields():
    summary = upgrade("summary.json", {"nvtx": [{"p99_ns": 3}], "gpu_metrics": [{}], "layers": [{}]})
    rows = [summary[table][0] for table in ("nvtx", "gpu_metrics", "layers")]
    assert rows == [{"p95_ns": None, "p99_ns": 3}, {"unit": ""}, {"median_ns": None}]


@pytest.mark.parametrize("wrong", [7, "text", [[1]], {"a": 1}])
@pytest.mark.parametrize("key", ["results", "comparisons", "doubted", "hosts", "labels", "verdict", "experiment"])
def test_a_wrong_value_is_damage(record, key, wrong):
    record.write_text(json.dumps({**json.loads(record.read_text()), key: wrong}))
    with pytest.raises(Refusal, match="does not have the fields"):
        stored.read_checked(record, Record)


@pytest.mark.parametrize(("module", "function"), [(history, "fails"), (stored, "upgrade")])
def test_a_bug_in_a_reader_is_not_called_damage(record, monkeypatch, module, function):
    monkeypatch.setattr(module, function, lambda *arguments: {}["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        History(record.parents[1])


@pytest.mark.parametrize("locked", [False, True])
def test_an_earlier_releases_lock_is_read_from_the_clocks_that_it_recorded(results, locked):
    off, clock = {"min_mhz": 115, "max_mhz": 1344}, {"min_mhz": 1300 if locked else 300, "max_mhz": 1300}
    asked = {"clocks_locked": not locked, "clocks": {"cpu0": clock, "cpu6": off, "gpu": clock}}
    write_result(results, "r", infer(10), method=None, conditions=asked)
    assert Run.read(results / "r").results[0].manifest["conditions"]["clocks_locked"] is locked
