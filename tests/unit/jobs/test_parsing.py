"""Jobs as people type them."""

import time

import pytest
import yaml

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import OPTIONS, read_container, read_job
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs, with_default_name
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_readers import KINDS
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.roles import misspelt


def parsed(**options):
    return [item.job for item in parse_jobs([{"name": "a", "command": "./app", **options}])]


def refusal(**options):
    with pytest.raises(Refusal) as caught:
        parsed(**options)
    (item,) = caught.value.findings
    assert item["code"] == "bad_input"
    return f"{item['message']} {item['remedy']}"


@pytest.mark.parametrize(
    ("option", "typed", "meant"),
    [
        ("tool", " NSYS ", "nsys"),
        ("trace", "cuda, NVTX", ["cuda", "nvtx"]),
        ("trace", ["cuda,nvtx", "cuda"], ["cuda", "nvtx"]),
        ("gpu_metrics", "yes", True),
        ("gpu_metrics", "false", False),
        ("repeat", "3", 3),
        ("duration", "2m", 120),
        ("cwd", "~/app/", "~/app"),
        ("env", {"N": 4}, {"N": "4"}),
        ("extra_args", ["--sample none", "--x=a b"], ["--sample", "none", "--x=a b"]),
        ("container", "my/llm", read_container({"image": "my/llm"})),
        ("command", "./app \\\n  --x 1", ["./app", "--x", "1"]),
        ("command", "./app \\\r\n  --x 1\r\n", ["./app", "--x", "1"]),
        ("command", "./app \\ --x 1", ["./app", "--x", "1"]),
        ("command", "$ ./app 'a | b' \"$(id)\" * # why", ["./app", "a | b", "$(id)", "*"]),
        ("command", ["./app", 8, "a b"], ["./app", "8", "a b"]),
    ],
)
def test_typed_values_mean_what_they_seem_to(option, typed, meant):
    assert parsed(**{option: typed})[0][option] == meant


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"repeats": 3}, "Did you mean repeat?"),
        ({"name": "../x"}, "cannot be a job's name"),
        ({"name": None}, "has no name"),
        ({"command": ""}, "has no command"),
        ({"command": "./app | tee log"}, "no shell runs it"),
        ({"command": "./app 'x"}, "unmatched"),
        ({"command": "make\n./app"}, "several lines"),
        ({"command": ["./app", True]}, "in quotes"),
        ({"command": "nsys stats x"}, "nsys profile"),
        ({"command": "ncu ./app", "tool": "nsys"}, "one of ncu"),
        ({"tool": "ncu", "trace": "cuda"}, "ncu does not take"),
        ({"expect": "nvxt"}, "Did you mean nvtx?"),
        ({"schedule": 750}, "in quotes"),
        ({"artifacts": "../x"}, "outside the working folder"),
        ({"env": {"A B": "x"}}, "not a variable's name"),
        ({"service": "x"}, "service and command"),
        ({"duration": 30, "timeout": 10}, "comes before"),
        ({"timeout": "nan"}, "must be a number"),
        ({"matrix": {"batch": [1]}}, "changes nothing"),
        ({"matrix": {"power_mode": []}}, "0 combinations"),
        ({"matrix": {"power_mode": ["maxn", "MAXN"]}}, "are called"),
        ({"repeat": 101}, "1 to 100"),
        ({"repeat": 100, "matrix": {"delay": list(range(11))}}, "more than 1000 runs"),
    ],
)
def test_a_mistake_is_named(options, said):
    assert said in refusal(**options)


def test_a_huge_matrix_is_refused_before_it_is_expanded():
    started = time.monotonic()
    assert "1000000000000 combinations" in refusal(matrix={axis: list(range(1000)) for axis in "wxyz"})
    assert time.monotonic() - started < 5


def test_an_axis_fills_text_and_sets_the_option_of_its_name():
    jobs = parsed(command="./app -m {model} ${model} {other}", matrix={"model": ["a", "b/c d"], "repeat": [2]})
    assert [job["command"][2:] for job in jobs] == [["a", "${model}", "{other}"], ["b/c d", "${model}", "{other}"]]
    assert [job["repeat"] for job in jobs] == [2, 2]
    assert jobs[0]["name"] == "a-model-a-repeat-2" and not set(jobs[1]["name"]) & set("/ ")


def test_an_env_axis_shows_no_value():
    (job,) = parsed(matrix={"env": [{"TOKEN": "hunter2"}]})
    assert job["env"] == {"TOKEN": "hunter2"} and "hunter2" not in job["name"] + str(job["matrix"])


def test_a_pasted_line_gives_the_tool_and_its_variables():
    (job,) = parsed(command="sudo -E A=1 /opt/nvidia/ncu --set full ./app", keep_export=True)
    assert (job["tool"], job["env"], job["command"]) == ("ncu", {"A": "1"}, ["--set", "full", "./app"])


def test_every_option_has_a_reader_and_every_reader_an_option():
    assert {option.kind for option in OPTIONS.values()} == set(KINDS)


def test_a_job_that_a_timer_stored_gains_the_options_of_later_releases():
    (job,) = parsed(repeat=3)
    assert read_job({key: value for key, value in job.items() if key != "cool_down"}) == job


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"command": "./app --fast"}, "app"),
        ({"command": "A=1 '/opt/my tools/größe.py'"}, "gr_e.py"),
        ({"command": "sudo nsys profile -t nvtx ./app"}, "nsys"),
        ({"service": "perception.service"}, "perception.service"),
        ({"command": "./日本"}, "job"),
        ({"command": "./app", "name": "mine"}, "mine"),
    ],
)
def test_a_job_alone_is_named_after_its_program(options, name):
    assert parse_jobs([with_default_name(options)])[0].job["name"] == name


def test_a_variable_that_is_nearly_ours_is_named_and_a_users_own_is_not():
    (item,) = misspelt(["nsight_job", "nsight_jobs", "nsight_team_channel", "job"])
    assert (item["code"], item["remedy"]) == ("unknown_variable", "Did you mean nsight_jobs?")


def test_versus_names_an_axis_and_its_first_value():
    jobs = parsed(command="./app {n} {build}", matrix={"n": [1, 2], "build": [1.5, "new"]}, versus=" build")
    assert [job["versus"] for job in jobs] == [{"axis": "build", "first": "1.5"}] * 4
    assert parsed()[0]["versus"] is None
    assert "Give the job a matrix" in refusal(versus="build")
    assert "Did you mean build?" in refusal(command="./{build}", matrix={"build": ["a", "b"]}, versus="biuld")
    assert "only one value" in refusal(command="./{build}", matrix={"build": ["a"]}, versus="build")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"ready": 8000, "duration": 1}, "must be a mapping"),
        ({"ready": {"port": 80, "log": "up"}, "duration": 1}, "needs one of port, log and command"),
        ({"ready": {"port": 70000}, "duration": 1}, "1 to 65535"),
        ({"ready": {"log": "(up"}, "duration": 1}, "no regular expression"),
        ({"ready": {"command": "curl x | grep up"}, "duration": 1}, "no shell runs it"),
        ({"ready": {"port": 80}}, "Give it a load or a duration"),
        ({"tool": "ncu", "ready": {"port": 80}, "load": "./client"}, "Only nsys can capture windows"),
        ({"capture": "steady"}, "Write {nvtx: NAME}"),
        ({"capture": {"nvtx": "steady"}, "load": "./client"}, "has capture and load"),
        ({"stop_signal": "STOP"}, "Use one of: HUP, INT"),
        ({"stop_grace": "2h"}, "up to 3600"),
        ({"warmup": -1}, "zero or more"),
        ({"figures": {"fps": {"pattern": "x(1)", "from": "load"}}}, "the job has none"),
    ],
)
def test_a_server_job_that_cannot_work_is_refused(options, said):
    assert said in refusal(**options)


def test_a_signal_has_many_spellings():
    assert [parsed(stop_signal=typed)[0]["stop_signal"] for typed in ("INT", "sigint", 2, "USR1")] == [2, 2, 2, 10]


@pytest.mark.parametrize("typed", ["2027-03-28", "2027-03-28 02:00:00"])
def test_a_schedule_that_yaml_reads_as_a_date_is_taken(typed):
    (parsed,) = parse_jobs([yaml.safe_load(f"{{name: once, command: bench, schedule: {typed}}}")])
    assert parsed.job["schedule"] == typed
