"""The playbooks compare and accept, and the actions that open and close a run."""

import json
import re

import pytest
import yaml

from tests.support import main_job
from tests.support.made_up_results import add_run, infer, write_result

NOWHERE = {"ansible_connection": "ssh", "ansible_ssh_executable": "/bin/false"}
UNREACHABLE = {"code": "unreachable", "severity": "error", "message": "No route.", "evidence": "", "remedy": "Plug in."}


def stats(result):
    return json.loads(re.search(r"RUN: (\{.*\})", result.output)[1])


def stored_run(project):
    return json.loads((project.results / "latest/run.json").read_text())


@pytest.fixture
def project(project):
    project.env["ANSIBLE_SHOW_CUSTOM_STATS"] = "1"
    return project


@pytest.fixture
def slower_thor(project):
    add_run(project.results, "before", infer(10, 10.1, 9.9), hosts=["orin", "thor"])
    write_result(project.results, "now", infer(11, 11.1, 10.9), host="thor")
    add_run(project.results, "now", infer(10, 10.1, 9.9))


@pytest.mark.usefixtures("slower_thor")
def test_with_no_inventory_a_regression_fails_until_it_is_accepted(project):
    failed = project.play("compare", check=False)
    assert failed.rc == 2
    assert re.search(r"thor +demo +range infer \(median\) +10.0 ms +11.0 ms +\+10.0% +5% .* regressed", failed.output)
    assert stats(failed)["nsight_comparison"] == {
        "run_id": "now",
        "verdict": "regressed",
        "counts": {"passed": 1, "regressed": 1},
    }
    assert project.play("accept", args=["--check"]).recap["localhost"]["changed"]
    assert not (project.results / "accepted.json").exists()
    project.play("accept", args=["-e", "nsight_reason='a larger model' nsight_hosts=thor"])
    passed = project.play("compare", args=["-e", "nsight_baseline=accepted", "--limit", "localhost"])
    assert stats(passed)["nsight_comparison"]["counts"] == {"no_baseline": 1, "passed": 1}
    assert "a larger model" in (project.results / "index.html").read_text()


@pytest.mark.usefixtures("slower_thor")
@pytest.mark.parametrize("core", ["2.16", "newest"])
def test_the_limit_chooses_boards_and_each_board_has_its_own_gates(project, cores, core):
    project.ansible_playbook = cores[core]
    job = {
        "name": "demo",
        "command": "{{ only_profile_has_this }}",
        "gate": [{"nvtx": "infer", "percent": "{{ most }}"}],
    }
    project.results.rename(project.dir / "elsewhere")
    own = {**NOWHERE, "nsight_results_dir": "elsewhere"}
    project.inventory({"orin": {**own, "most": 1}, "thor": {**own, "most": 15}}, nsight_jobs=[job])
    whole = project.play("compare")
    assert re.findall(r"% +(\d+)% .* passed", whole.output) == ["1", "15"] and not whole.warnings
    limited = project.play("compare", args=["--limit", "thor", "-e", "most=2"], check=False)
    assert limited.rc == 2 and stats(limited)["nsight_comparison"]["counts"] == {"regressed": 1}


def test_an_empty_folder_is_an_error_and_is_not_made(project):
    result = project.play("compare", check=False)
    assert result.rc == 2 and "holds no run" in result.output and not project.results.exists()


def closing_play(project, outcomes, opens=True):
    """A play like profile's, in which each board's outcome is given."""
    whole = {"lines": [], "findings": [], "ok": True, "results": []}
    project.inventory({host: {**NOWHERE, "given": {**whole, **outcome}} for host, outcome in outcomes.items()})
    tasks = [
        {"boardlab.nsight.open_run": {}, "run_once": True, "register": "nsight_run"},
        {"ansible.builtin.set_fact": {"nsight_outcome": "{{ given | combine(nsight_run | default({})) }}"}},
        {"boardlab.nsight.run_report": {}, "run_once": True},
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks if opens else tasks[1:]}
    (project.dir / "closing.yml").write_text(yaml.safe_dump([play]))
    return "closing.yml"


def test_slices_that_share_a_run_id_make_one_run(project):
    outcomes = {host: {"results": write_result(project.results, "n1", infer(10, 12), host)} for host in "abc"}
    play = closing_play(project, {**outcomes, "off": {"ok": False, "findings": [UNREACHABLE]}})
    slices = [
        project.start(play, {"nsight_run_id": "n1", "nsight_labels": {f"slice-{hosts}": "x"}}, ["--limit", hosts])
        for hosts in ("a,off", "b", "c")
    ]
    finished = [project.finish(process) for process in slices]
    assert [(result.rc, result.warnings) for result in finished] == [(0, [])] * 3
    assert "b  demo  ok  range infer (median) 11.0 ms, over 2 repeats\nReport: nsight-results/n1/" in finished[1].output
    assert "c  demo" not in finished[1].output
    run = stored_run(project)
    assert (list(run["hosts"]), len(run["results"]), len(run["labels"])) == (["a", "b", "c", "off"], 3, 3)
    assert stats(finished[0])["nsight_summary"] == {
        "run_id": "n1",
        "status": "failed",
        "boards": 4,
        "failed_boards": 1,
        "results": 3,
        "failed_results": 0,
        "report": str(project.results / "n1/report.html"),
    }


def test_check_mode_and_idle_boards_leave_no_run(project):
    project.play(closing_play(project, {"orin": {}}), args=["--check"])
    assert not project.results.exists()
    project.play(closing_play(project, {"orin": {"idle": True}}))
    assert not list(project.results.iterdir())


def test_a_board_that_was_off_at_the_first_collection_completes_its_night(project):
    night, off = "20260302-scheduled", {"ok": False, "findings": [UNREACHABLE]}
    first = {"orin": {"results": write_result(project.results, night, infer(10))}, "thor": off}
    project.play(closing_play(project, first, opens=False))
    assert stored_run(project)["status"] == "failed"
    second = {"orin": off, "thor": {"results": write_result(project.results, night, infer(10), "thor")}}
    project.play(closing_play(project, second, opens=False))
    assert (stored_run(project)["status"], len(stored_run(project)["results"])) == ("ok", 2)


def test_real_profiles_on_a_board_are_gated_and_thinned_out(project, new_board, builds):
    board = new_board("bookworm")
    command = "python3 nvtx_demo.py --iterations 9 --infer-ms {{ infer_ms }}"
    job = {**main_job.JOB, "command": command, "gate": [{"nvtx": "infer", "percent": 50}]}
    project.inventory([board], **{**main_job.variables(builds), "nsight_jobs": [job], "nsight_keep_reports": 1})
    project.play("setup")
    project.play("profile", {"infer_ms": 20, "nsight_run_id": "quick"})
    project.play("profile", {"infer_ms": 80, "nsight_run_id": "slow", "nsight_labels": {"commit": "abc"}})
    result = project.play("compare", check=False)
    assert result.rc == 2 and not result.warnings
    assert re.search(r"bookworm demo: range infer \(median\) went from 2\d\.\d ms to 8\d\.\d ms", result.output)
    assert (stored_run(project)["verdict"], stored_run(project)["labels"]) == ("regressed", {"commit": "abc"})
    assert [path.parts[-5] for path in project.results.glob("[qs]*/*/*/*/report.*")] == ["slow"]
