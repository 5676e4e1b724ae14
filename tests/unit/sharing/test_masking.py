"""Results are judged by their true names, and masked in all that is written about them."""

import csv
import json
import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._files import write_json
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import finding
from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import new_job
from ansible_collections.boardlab.nsight.plugins.module_utils._spool.hiding import hide_secrets
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.terminal.results import say_results
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.terminal.top_rows import say_top_rows
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.history import History
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.layout import open_run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.run import Run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.leaks import found_in
from tests.support.made_up_results import add_run, compare, made_up_manifest, record, row, write_result

ENV = {"A": "yolov8n_fp16", "B": "unet_r34_fp16"}


def add_run_with_env(results, run_id, times, env, **manifest):
    """As the runner leaves a job that has this env, and ranges that took these times."""
    open_run(results, run_id, {})
    write_result(results, run_id, [{"nvtx": [row(name, ms) for name, ms in times.items()]}] * 3, **manifest)
    for path in results.glob(f"{run_id}/*/demo/*/manifest.json"):
        stored = {**json.loads(path.read_text()), "files": {"summary.json": ""}}
        hide_secrets(stored, {**new_job("demo", "nsys", ["./app"]), "env": env}, str(path.parent))
        write_json(str(path), stored)
    record(results, run_id)


def written(results):
    """All but the results' own files."""
    return [*results.glob("*"), *results.glob("*/*")]


def printed(results, run_id):
    said = []
    terminal = Terminal(lambda text, colour: said.append(text), verbose=True)
    say_top_rows(terminal, results, run_id, ("orin", "demo"))
    say_results(terminal, [Run.read(results / run_id)], {(run_id, "orin", "demo")})
    return "\n".join(said)


def names_in_table(results, run_id):
    with (results / run_id / "summary.csv").open() as table:
        return sorted({line["name"] for line in csv.DictReader(table)})


@pytest.mark.parametrize(
    ("steady", "slowed", "env", "shown"),
    [
        ("render pass=lighting", "render pass=shadow", {}, ["render pass=lighting", "render pass=shadow"]),
        ("yolov8n_fp16", "unet_r34_fp16", ENV, ["***[1]", "***[2]"]),
        ("login password=q7-Zr81x", "login password=w3-Lm44y", {}, ["login password=***[1]", "login password=***[2]"]),
    ],
)
def test_two_ranges_stay_two_and_the_one_that_slowed_fails(tmp_path, steady, slowed, env, shown):
    add_run_with_env(tmp_path, "before", {steady: 60, slowed: 15}, env)
    add_run_with_env(tmp_path, "now", {steady: 60, slowed: 45}, env)

    entry = compare(tmp_path)

    assert entry["verdict"] == "regressed"
    assert {check["name"] for check in entry["checks"] if check["verdict"] == "regressed"} == {slowed}
    assert names_in_table(tmp_path, "now") == shown
    for text in (
        printed(tmp_path, "now"),
        *((tmp_path / "now" / name).read_text() for name in ("report.html", "metrics.prom")),
    ):
        assert all(name in text for name in shown)
    secrets = [*env.values(), "q7-Zr81x", "w3-Lm44y"]
    assert not found_in(written(tmp_path), secrets) and not any(each in printed(tmp_path, "now") for each in secrets)


def test_a_gate_matches_a_name_that_is_masked(tmp_path):
    for run_id in ("before", "now"):
        add_run_with_env(tmp_path, run_id, dict.fromkeys(ENV.values(), 20), ENV)

    entry = compare(tmp_path, gates={"demo": [{"nvtx": "yolov8*"}]})

    assert (entry["verdict"], [check["name"] for check in entry["checks"]]) == ("passed", ["yolov8n_fp16"])


def test_a_secret_that_only_the_baseline_has_is_masked(tmp_path):
    add_run_with_env(tmp_path, "before", {"infer": 60, "open cam-Zr81x-old": 50}, {"CAMERA": "cam-Zr81x-old"})
    add_run_with_env(tmp_path, "now", {"infer": 90}, {})

    compare(tmp_path)

    assert "Only the baseline has range open ***" in (tmp_path / "now/junit.xml").read_text()
    assert not found_in(written(tmp_path), ["Zr81x"])


@pytest.mark.parametrize("before", [0, 20, 36, 70, 590])
@pytest.mark.parametrize("after", [0, 20, 60])
def test_a_name_that_is_cut_short_keeps_no_part_of_a_secret(tmp_path, before, after):
    secret = "".join(f"Q{number}z" for number in range(10, 22))
    for run_id, ms in (("before", 20), ("now", 40)):
        add_run_with_env(tmp_path, run_id, {f"{'a' * before} {secret} {'b' * after}": ms}, {"SETTING": secret})

    compare(tmp_path)

    pieces = [secret[place : place + 4] for place in range(len(secret) - 3)]
    assert not found_in(written(tmp_path), pieces) and not any(each in printed(tmp_path, "now") for each in pieces)


def test_labels_are_masked_and_a_commit_that_is_also_in_env_is_not(tmp_path):
    labels = {"repo": "https://ci:q7-Zr81x@git/x.git", "api_token": "w3-Lm44y", "commit": "3f9c2ab41d"}
    open_run(tmp_path, "now", labels)
    add_run_with_env(tmp_path, "now", {"at 3f9c2ab41d": 20}, {"COMMIT": "3f9c2ab41d"}, labels=labels)

    assert not found_in(tmp_path.rglob("*"), ["q7-Zr81x", "w3-Lm44y"])
    text = (tmp_path / "now/summary.md").read_text()
    assert "https://ci:***@git/x.git" in text and "commit 3f9c2ab41d" in text


@pytest.mark.parametrize(
    ("job", "values"),
    [
        ({"command": "./app {v}"}, ["rtsp://admin:q7-Zr81x@cam1/s", "rtsp://admin:w3-Lm44y@cam1/s"]),
        ({"command": "./app --password {v}"}, ["q7-Zr81x", "w3-Lm44y"]),
        ({"command": "./app", "env": {"DB_PASSWORD": "{v}"}}, ["q7-Zr81x", "w3-Lm44y"]),
    ],
)
def test_a_secret_of_a_matrix_reaches_the_workload_and_not_the_job_s_name(job, values):
    def parsed(values):
        return [item.job for item in parse_jobs([{"name": "app", **job, "matrix": {"v": values}, "versus": "v"}])]

    jobs = parsed(values)

    shown = json.dumps([[each[key] for key in ("name", "matrix", "versus")] for each in jobs])
    assert "Zr81x" not in shown and "Lm44y" not in shown and jobs[0]["matrix"] != jobs[1]["matrix"]
    assert all(value in json.dumps([each["command"], each["env"]]) for each, value in zip(jobs, values, strict=True))
    renewed = parsed([value.replace("-", "+") for value in values])
    assert [each["name"] for each in renewed] == [each["name"] for each in jobs]


def test_a_matrix_over_an_ordinary_variable_keeps_its_names():
    job = {"name": "app", "command": "./app --key={k} --pass {pass}", "env": {"MODEL": "{m}", "SORT_KEY": "{k}"}}

    (item,) = parse_jobs([{**job, "matrix": {"m": ["yolov8n_fp16"], "k": ["frame17"], "pass": ["gbuffer0"]}}])

    assert item.job["name"] == "app-m-yolov8n_fp16-k-frame17-pass-gbuffer0"


def test_a_value_that_only_its_axis_or_label_marks_is_masked_in_the_command(tmp_path):
    given = {"name": "app", "command": "./app {password} w3-Lm44y-0", "matrix": {"password": ["q7-Zr81x"]}}
    (item,) = parse_jobs([given])
    manifest = made_up_manifest("app", 1, command=item.job["command"], labels={"deploy_token": "w3-Lm44y-0"})

    hide_secrets(manifest, item.job, str(tmp_path))

    assert manifest["command"] == ["./app", "***", "***"]


def test_one_job_s_env_does_not_mask_another_job_s_name(tmp_path):
    open_run(tmp_path, "now", {})
    point = {"job": "two-model-yolov8n_fp16", "job_name": "two", "matrix": {"model": "yolov8n_fp16"}}
    write_result(tmp_path, "now", [{"nvtx": [row("infer", 5)]}], **point)
    add_run_with_env(tmp_path, "now", {"yolov8n_fp16": 20}, ENV)

    assert 'href="orin/two-model-yolov8n_fp16/1/summary.json"' in (tmp_path / "now/report.html").read_text()


def test_a_trend_follows_a_range_whose_mask_changes_its_number(tmp_path):
    env = {"A": "model_b_fp16", "B": "model_c_fp16", "C": "model_a_fp16"}
    for night in range(12):
        times = dict(zip(env.values(), [10, 30, 20][: 3 if night > 6 else 2], strict=False))
        add_run_with_env(tmp_path, f"night-{night:02}", times, env)

    assert compare(tmp_path)["change_points"] == []
    keys = [[figure["key"] for figure in run["results"][0]["figures"]] for run in History(tmp_path).runs]
    assert set(keys[0]) < set(keys[-1]) and not found_in(written(tmp_path), env.values())


@pytest.mark.parametrize("name", ["a\n::error::b", "a\r::error::b", "a ##[error]b", "a ##vso[task.complete]"])
def test_a_name_gives_no_order_to_a_ci_server(tmp_path, name):
    said = finding("no_layers", f"See {name}", evidence=name, severity="warning")
    add_run(tmp_path, "now", [{"nvtx": [row(name, 20)]}], findings=[said])

    lines = printed(tmp_path, "now").splitlines()

    assert len([line for line in lines if "error" in line or "task.complete" in line]) >= 3
    assert not [line for line in lines if line.lstrip().startswith("::") or "##[" in line or "##vso[" in line]


def test_thousands_of_names_with_secrets_are_masked_in_good_time(tmp_path):
    began = time.process_time()

    add_run(tmp_path, "now", [{"nvtx": [row(f"GET /x?api_key={number * 7919:09x}k", 1, 1) for number in range(4000)]}])

    assert len(names_in_table(tmp_path, "now")) == 4000 and time.process_time() - began < 10
