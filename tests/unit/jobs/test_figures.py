"""A program's own numbers, the energy for each unit of its work, and jobs with no profiler."""

import json
import os
import sys
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._runner import patterns
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.figures import Sources, find_figures
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config import job_figures
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs
from tests.support.main_job import WORKLOAD

FPS = {"pattern": "FPS: ([0-9.,]+)"}
STAND_IN_WATTS = 12.479


def find(figure, program="", load="", folder=""):
    sources = Sources([program], [load], {"r.json": f"{folder}/r.json"})
    values, missing = find_figures(job_figures.read({"fps": figure}, "figures"), sources)
    return values["fps"].stats["median"] if values else missing["fps"]["message"]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (b"FPS: 10\nFPS: 90\nFPS: 30\n", 30),
        (b"FPS: 10\rFPS: 20\r\n", 15),
        (b"FPS: \x1b[1;32m29.5\x1b[0m\n", 29.5),
        (b"\xff Done. FPS: 29.5.\n", 29.5),
        (b"FPS: 1,234.5, steady", 1234.5),
        (b"FPS: 29,5", 29.5),
        (b"fps 3", "The figure fps was not found. No output matches 'FPS: ([0-9.,]+)'."),
    ],
)
def test_a_figure_is_the_median_of_its_matches(printed, expected):
    assert find(FPS, patterns.plain_text(printed)) == expected


def test_a_figure_may_be_the_programs_or_the_loads_alone():
    sources = [FPS, {**FPS, "from": "program"}, {**FPS, "from": "load"}]
    assert [find(figure, "FPS: 1", "FPS: 3") for figure in sources] == [2, 1, 3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_figure_in_a_file(tmp_path, encoding):
    document = {"fps": 7, "runs": [{"p99.9": "2.5"}], "all": [1, 9, 2], "on": True, "lost": float("nan")}
    (tmp_path / "r.json").write_text(json.dumps(document), encoding)

    def at(**key):
        return find({"file": "./r.json", **key}, folder=tmp_path)

    assert (at(), at(key="runs.0.p99.9"), at(key="all")) == (7, 2.5, 2)
    assert "neither a number" in at(key="on") and "'nan' is no finite number" in at(key="lost")
    assert "has no key 'qps'; it has: fps, runs" in at(key="qps")
    (tmp_path / "r.json").write_text('{"fps": ', encoding)
    assert "r.json is not JSON" in at()


def test_a_pattern_that_would_search_for_ever_is_given_up(monkeypatch):
    monkeypatch.setattr(patterns, "_LIMIT_S", 1)
    assert "took more than 1 s" in find({"pattern": "((?:a+)+)b"}, "a" * 80)


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        (["fps"], "must be a mapping"),
        ({"fps": "FPS: ([0-9"}, "no regular expression"),
        ({"fps": "([0-9]*)"}, "where nothing was printed"),
        ({"fps": "(a)(b)"}, "several groups"),
        ({"fps": {"better": "higher"}}, "needs one of"),
        ({"fps": {**FPS, "file": "a"}}, "needs one of"),
        ({"fps": {**FPS, "key": "a"}}, "goes only with file"),
        ({"fps": {**FPS, "beter": "higher"}}, "no option 'beter'"),
        ({"fps": {**FPS, "better": "more"}}, "cannot be 'more'"),
        ({"fps": {"file": "../r.json"}}, "outside the working folder"),
        ({"score": FPS}, "which way is better"),
        ({"<b>": FPS}, "cannot be a figure's name"),
    ],
)
def test_a_figure_that_cannot_work_is_refused(figures, said):
    with pytest.raises(Refusal, match=said):
        parse_jobs([{"name": "a", "command": "./app", "figures": figures}])


@pytest.fixture
def tegrastats(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tegrastats").write_bytes((Path(__file__).parents[2] / "stand_ins/tegrastats").read_bytes())
    (tmp_path / "bin/tegrastats").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def test_one_job_runs_with_and_without_the_profiler_and_gives_its_energy_for_each_unit(runner, tegrastats):
    script = f"{sys.executable} {WORKLOAD} --iterations 20 --infer-ms 50; echo FPS: 25; echo '{{\"qps\": 4}}' >r.json"
    figures = {
        "fps": FPS,
        "qps": {"file": "r.json", "counts": False},
        "done": {"pattern": "([0-9]+) iterations", "counts": "image"},
        "calls": {"nvtx": "infer"},
    }
    job = {"command": ["sh", "-c", script], "before": "echo FPS: 1", "trace": "nvtx", "warmup": 5, "figures": figures}
    gate = [{"nvtx": "infer"}, {"figure": "wall_time"}]
    profiled, bare = runner.run({**job, "gate": gate, "matrix": {"tool": ["nsys", "none"]}}).values()

    assert (profiled.codes(), bare.codes(), profiled.ranges["infer"]) == ([], [], 15)
    for result in (profiled, bare):
        found, seconds = result.summary["figures"], result.manifest["duration_s"]
        assert (found["fps"], found["qps"], found["done"]) == (25, 4, 20) and set(found) == set(
            result.manifest["figures"]
        )
        assert found["energy_per_frame"] == pytest.approx(1000 * STAND_IN_WATTS / 25)
        assert found["energy_per_image"] == pytest.approx(1000 * STAND_IN_WATTS * seconds / 20, rel=0.01)
        assert result.manifest["figures"]["energy_per_image"] == {"better": "lower", "unit": "mJ", "counts": False}
        assert result.manifest["figures"]["fps"] == {"better": "higher", "unit": "", "counts": True}
    assert profiled.summary["figures"]["energy_per_infer"] == profiled.summary["figures"]["energy_per_image"]
    assert bare.manifest["tool"] == {"name": "none", "version": None} and not list(bare.folder.glob("report.*"))
    assert bare.manifest["gate"] == [{"figure": "wall_time"}]
    assert "runs without trace, warmup, the figure calls, the gates that it cannot serve" in bare.messages


def test_a_figure_that_is_not_found_fails_the_job_and_an_old_file_does_not_count(runner):
    (runner.work / "r.json").write_text('{"qps": 4}')
    result = runner.one({"tool": "none", "command": "echo FPS: 3", "figures": {"fps": FPS, "qps": {"file": "r.json"}}})
    assert result.codes() == ["figure_missing"] and "r.json was not written" in result.messages
    # Without a power reading the energy is unknown.
    assert result.summary["figures"] == {"fps": 3} and set(result.manifest["figures"]) == {"fps", "qps"}


def test_with_no_profiler_a_failure_is_still_the_workloads(runner):
    result = runner.one({"tool": "none", "command": ["sh", "-c", "echo no camera; exit 3"], "figures": {"fps": FPS}})
    assert result.codes() == ["workload_failed"] and "status 3. The output ends: no camera" in result.messages


def test_a_total_that_covers_more_than_the_capture_gives_no_energy(runner, tegrastats):
    figures = {"fps": FPS, "frames": {"pattern": "([0-9]+) frames", "counts": "image"}}
    command = ["sh", "-c", "sleep 1.5; echo FPS: 25; echo 40 frames"]
    result = runner.one({"tool": "none", "command": command, "delay": 0.3, "figures": figures})
    assert set(result.summary["figures"]) == set(result.manifest["figures"]) == {"fps", "frames", "energy_per_frame"}
    assert "the energy for each image is not known" in result.messages
