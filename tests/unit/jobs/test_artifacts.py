"""Artifacts arrive whole or stay on the board, through the real runner."""

import re
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._files import MIB
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.launches import (
    running_container,
)
from tests.integration.jobs.helpers import eventually
from tests.support.slow_steps import SLOW_FOLDERS

SCORE = {"score": {"file": "result.json", "better": "higher"}}
WRITE_SCORE = """echo '{"score": 7}' >result.json"""
FEW = "from boardlab_nsight._runner.outputs import artifacts; artifacts.MAX_ARTIFACTS = 2"


def writing(script, artifacts, **options):
    return {"tool": "none", "command": ["sh", "-c", script], "artifacts": artifacts, "cwd": "", **options}


def sizes(folder):
    return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def arrived(result):
    return sizes(result.folder / "artifacts")


def place_of_the_rest(result):
    (message,) = [item["message"] for item in result.manifest["findings"] if item["code"] == "artifact_left"]
    return Path(re.search(r"on the board, \w+ (\S+)\.", message).group(1))


def test_a_file_that_fits_only_once_arrives_whole_and_so_does_the_next(cramped):
    result = cramped.one(writing("head -c 23M /dev/zero >big; echo 1 >next", "*"))
    assert result.codes() + result.codes("warning") == [] and arrived(result) == {"big": 23 * MIB, "next": 2}


def test_a_file_of_the_users_folder_that_does_not_fit_stays_there(cramped):
    result = cramped.one(writing("head -c 23M /dev/zero >big; echo 1 >next", "*", cwd=str(cramped.work)))
    assert result.codes() == [] and arrived(result) == {"next": 2}
    assert sizes(place_of_the_rest(result)) == {"big": 23 * MIB, "next": 2}


def test_a_file_behind_a_link_is_never_moved(cramped):
    result = cramped.one(writing(f"ln -s {cramped.work} out; head -c 23M /dev/zero >out/big", "out/*"))
    assert place_of_the_rest(result) == cramped.work and sizes(cramped.work) == {"big": 23 * MIB}


def test_a_job_that_fills_the_disk_keeps_its_artifacts(cramped):
    result = cramped.one(writing("echo 1 >early; cat /dev/zero >filler; sleep 60", "early"))
    assert result.codes() == ["disk_space"] and arrived(result) == {"early": 2}


def test_files_past_the_limit_stay_and_a_figures_file_is_not_among_them(runner):
    result = runner.one(writing(f"seq 1200 | xargs touch; {WRITE_SCORE}", "*", figures=SCORE))
    assert result.codes() == [] and result.summary["figures"] == {"score": 7}
    rest = sizes(place_of_the_rest(result))
    assert len(rest) == 200 and {*rest, *arrived(result)} == {"result.json", *map(str, range(1, 1201))}


def test_the_next_repeat_does_not_write_over_what_stayed(runner):
    runner.before_main = FEW
    results = runner.run(writing("echo >>turns; for n in a b c; do cat turns >$n.txt; done", "*.txt", repeat=2))
    assert [sizes(place_of_the_rest(result)) for result in results.values()] == [{"c.txt": 1}, {"c.txt": 2}]


def test_a_window_leaves_its_program_the_files_that_stayed(runner):
    runner.before_main = FEW
    load = ["sh", "-c", "test ! -e a || cat c; echo 1 | tee a b c >/dev/null"]
    first, second = runner.run(writing("sleep 60", "?", load=load, repeat=2)).values()
    assert list(sizes(place_of_the_rest(first))) == ["c"] and (second.folder / "load.log").read_text() == "1\n"


def test_a_later_window_does_not_write_over_what_stayed(runner):
    runner.before_main = FEW
    load = ["sh", "-c", "echo >>turns; for n in a b c; do cat turns >$n; done"]
    results = runner.run(writing("sleep 60", "?", load=load, repeat=2))
    assert [sizes(place_of_the_rest(result)) for result in results.values()] == [{"c": 1}, {"c": 2}]


@pytest.mark.parametrize(
    ("link", "pattern", "name"),
    [
        ("../runs/1/x out/model", "out/", "out/model"),
        ("runs/1/x latest.json", "*.json", "latest.json"),
        ("../runs/1 out/last", "out", "out/last/x"),
        ("runs/1 latest", "latest", "latest/x"),
        ("runs/1/x latest", "**", "runs/1/x"),
    ],
)
def test_what_a_link_leads_to_arrives(runner, link, pattern, name):
    result = runner.one(writing(f"mkdir -p out runs/1; echo 1 >runs/1/x; ln -s {link}", pattern))
    assert result.codes("warning") == [] and arrived(result) == {name: 2}


def test_a_link_to_a_file_elsewhere_is_named_and_not_read(runner):
    result = runner.one(writing(f"echo 1 >{runner.work}/x; ln -s {runner.work}/x model", "model"))
    assert arrived(result) == {} and place_of_the_rest(result) == runner.work


def test_a_figures_file_may_be_a_link(runner):
    script = f"mkdir run; (cd run; {WRITE_SCORE}); ln -s run/result.json ."
    result = runner.one(writing(script, [], figures=SCORE))
    assert result.codes() + result.codes("warning") == [] and result.summary["figures"] == {"score": 7}


@pytest.mark.parametrize(
    "links",
    ["ln -s . current", "ln -s .. out/up; ln -s .. out/back", "ln -s .. up; ln -s / top", "ln -s out latest"],
)
def test_links_give_each_file_once(runner, links):
    (runner.work.parent / "beside.json").touch()
    script = f"mkdir out; touch a.json out/b.json ../beside.json; {links}"
    process = runner.start(writing(script, ["**/*.json", "*/*.json"], cwd=str(runner.work)))
    try:
        assert process.wait(20) == 0
    finally:
        process.kill()
    assert set(arrived(runner.results()["demo/1"])) == {"a.json", "out/b.json"}


def test_a_killed_runners_artifacts_are_not_deleted_with_its_folder(runner):
    script = f"echo >>turns; touch out-$(wc -l <turns); test ! -e out-2 || {{ touch {runner.work}/now; sleep 60; }}"
    process = runner.start(writing(script, "out-*", repeat=2))
    eventually((runner.work / "now").exists)
    process.kill()
    process.wait()

    assert runner.launch("recover").wait() == 0

    assert [list(arrived(result)) for result in runner.results().values()] == [["out-1"], ["out-2"]]


def test_a_search_that_runs_out_of_time_leaves_the_folder_and_the_next_repeat_gets_a_new_one(runner):
    runner.before_main = SLOW_FOLDERS + "from boardlab_nsight._runner import deadlines; deadlines._LEAST_S = 0"
    job = writing(f"mkdir -p slow/1 slow/2; touch slow/2/a; {WRITE_SCORE}", "**/a", figures=SCORE, timeout=0.3)
    for result in runner.run({**job, "repeat": 2}).values():
        assert result.summary["figures"] == {"score": 7} and (place_of_the_rest(result) / "slow/2/a").exists()


def test_a_file_that_is_cut_on_its_way_out_of_a_container_does_not_arrive(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/big").write_bytes(bytes(3 * MIB))
    cut = ["sh", "-c", 'tar -cf - -C "$0" work | head -c 2M', str(tmp_path)]
    failure = running_container._receive_files(cut, {"work": str(tmp_path / "here")})
    assert sizes(tmp_path / "here") == {} and "broke off" in failure
