"""A program's own numbers, the energy for each unit of its work, and jobs with no profiler."""

import json
import os
import sys
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs import patterns
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs.figures import Sources, find_figures
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.result import add_energy
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.summary import Summary
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.tables.registry import TABLES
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


def direction(name, **options):
    try:
        return job_figures.read({name: options if "nvtx" in options else {**FPS, **options}}, "figures")[name]["better"]
    except Refusal as refusal:
        return "asked" if "which way is better" in str(refusal) else str(refusal)


# Each is a name, and perhaps a unit.
DIRECTIONS = {
    "higher": """
        fps, QPS, camera_fps, fps_min, avgFps, processed_fps, items_per_ms, tokens_per_second, img_per_sec,
        speed tokens / s, x tok/sec, x it/s, x frames per minute, copy_bandwidth GB/s, frame_rate Hz,
        loop_rate Hz, x fps
    """,
    "lower": """
        latency, p99_latency, video_latency, response_ms, frameTime, wall_s, load_seconds, ms_per_token, stall_ms,
        nms_ms, time_to_first_token, latency_min, min_ms, real_time, p99 ms, x s/it, x Seconds, tok_s s, latency cycles
    """,
    "asked": """
        tok_s, img_sec, frames_s, mb_s, items_ms, ops_us, tok_ms, frame_s, score, second_pass,
        dropped_fps, fps_drop, skippedFps, late_frames_per_s, unused_fps, fps_stddev, throttled_fps, fps_delta,
        errors_per_s, page_faults_per_sec, x errors/s, x drops / s, irq Hz, leak MB/s, x J/s, bitrate Mbps,
        uptime s, idle_time, slack_ms, time_saved, battery_life h, real_time_factor, time_between_failures,
        fps ms, latency fps, gpu_time %, time_steps, time_score, latency_speedup, memory_mb, speed m/s2
    """,
}


@pytest.mark.parametrize("expected", DIRECTIONS)
def test_a_direction_is_certain_or_it_is_asked_for(expected):
    typed = [each.strip().partition(" ") for each in DIRECTIONS[expected].split(",")]
    assert [(name, unit) for name, _, unit in typed if direction(name, unit=unit) != expected] == []


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("images", {"counts": "image"}, "higher"),
        ("tok_s", {"counts": "token"}, "higher"),
        ("throughput", {"rate": True}, "higher"),
        ("calls", {"nvtx": "infer"}, "higher"),
        ("dropped", {"counts": "frame"}, "asked"),
        ("frame_ms", {"counts": "frame"}, "asked"),
        ("retries", {"nvtx": "retry"}, "asked"),
        ("n", {"nvtx": "frame_dropped"}, "asked"),
        ("misses", {"rate": True}, "asked"),
        ("dropped_fps", {"better": "lower"}, "lower"),
        ("latency", {"better": "higher"}, "higher"),
    ],
)
def test_the_direction_of_a_count_and_one_that_is_given(name, options, expected):
    assert direction(name, **options) == expected


def test_a_job_stores_whole_numbers_in_one_unit_and_their_statistics(runner):
    script = "if test -e once; then echo took 0.5 s; else echo took 1,250.0 ms; echo took 1.5e+05 us; fi; touch once"
    job = {"command": ["sh", "-c", script], "trace": "osrt", "repeat": 2, "figures": {"time": "took ([0-9.]+)"}}
    first, second = runner.run(job).values()
    assert (first.summary["figures"], second.summary["figures"]) == ({"time": 700}, {"time": 500})
    assert first.manifest["figures"]["time"]["unit"] == second.manifest["figures"]["time"]["unit"] == "ms"
    stats = Summary.read(TABLES, first.summary).figure_stats["time"]
    assert (stats["count"], stats["min"], stats["p99"], stats["total"]) == (2, 150, 1250, 1400)
    assert Summary.read(TABLES, {"figures": {"time": 1}}).figure_stats == {}


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [("[0-9.]+", ["1,9"]), (r"\S+", ["10", "inf", "nan", "timeout"]), (r"\S+", ["-1"]), ("[0-9.]+", ["3 MB"])],
)
def test_a_number_that_cannot_be_read_fails_the_job(runner, pattern, lines):
    figures = {"latency": {"pattern": f"took ({pattern})", "unit": "ms"}}
    result = runner.one({"tool": "none", "command": ["printf", r"took %s\n", *lines], "figures": figures})
    assert result.codes() == ["figures_unreadable"] and result.summary["figures"] == {}


def test_a_figure_is_read_from_the_middle_of_a_long_output(runner):
    filler = "yes a line of the log | head -c 19000000; echo"
    script = f"echo FPS: 60; {filler}; yes FPS: 5 | head -9; {filler}; echo FPS: 60"
    job = {"tool": "none", "figures": {"fps": FPS}}
    server = ["sh", "-c", f"while test ! -e go; do sleep 0.05; done; {script}; touch done; sleep 60"]
    results = runner.run(
        {**job, "name": "program", "command": ["sh", "-c", script]},
        {**job, "name": "load", "command": "sleep 60", "load": ["sh", "-c", script]},
        {**job, "command": server, "load": ["sh", "-c", "touch go; while test ! -e done; do sleep 0.05; done"]},
    ).values()
    assert [(result.summary["figures"], result.codes("warning")) for result in results] == [
        ({"fps": 5}, ["output_shortened"])
    ] * 3


def test_a_log_that_is_larger_than_the_disk_is_still_searched(cramped):
    command = ["sh", "-c", "for n in 1 2; do echo FPS: $n; yes a line of the log | head -c 30000000; done"]
    result = cramped.one({"tool": "none", "command": command, "figures": {"fps": FPS}})
    assert result.codes() == [] and result.summary["figures"] == {"fps": 1.5}


def test_a_window_with_an_unreadable_number_fails_at_once(runner):
    load = ["sh", "-c", "test -e once && echo FPS: 3 || echo FPS: 1,9; touch once"]
    job = {"tool": "none", "command": "sleep 60", "load": load, "repeat": 2, "figures": {"fps": "FPS: ([0-9.]+)"}}
    assert [result.codes() for result in runner.run(job).values()] == [["figures_unreadable"], []]


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [("items_per_ms", "", 0.5), ("x", "items/min", 30000), ("x", "kitems/s", 0.5), ("item_s", "", 500)],
)
def test_the_energy_of_a_rate_follows_its_unit(name, unit, expected):
    summary = Summary(TABLES)
    summary.figures, summary.telemetry = {name: 2}, {"energy_j": 9, "mean_power_mw": 1000}
    add_energy(summary, job_figures.read({name: {**FPS, "unit": unit, "counts": "item"}}, "figures"))
    assert summary.figures["energy_per_item"] == expected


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
