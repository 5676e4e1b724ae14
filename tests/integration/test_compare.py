"""The playbooks compare and accept."""

import json
import re

import pytest

from tests.support import main_job
from tests.support.made_up_results import add_run, infer, write_result

NOWHERE = {"ansible_connection": "ssh", "ansible_ssh_executable": "/bin/false"}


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
    unexplained = project.play("accept", check=False)
    assert unexplained.rc == 2 and "thor demo has regressed: range infer (median) went from" in unexplained.output
    assert project.play("accept", {"nsight_reason": "why"}, args=["--check"]).recap["localhost"]["changed"]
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
    assert re.search(
        r"bookworm demo:\n  error regression: range infer \(median\) went from 2\d\.\d ms to 8\d\.\d ms", result.output
    )
    assert (stored_run(project)["verdict"], stored_run(project)["labels"]) == ("regressed", {"commit": "abc"})
    assert [path.parts[-5] for path in project.results.glob("[qs]*/*/*/*/report.*")] == ["slow"] * 2


def test_a_drift_warns_fails_on_request_and_is_settled_by_accept(project):
    for night in range(1, 17):
        time = 10 + 0.1 * max(night - 8, 0)
        add_run(project.results, f"night{night}", infer(time, time), labels={"commit": f"c{night}"})
    project.inventory({"orin": NOWHERE}, nsight_baseline="previous")
    assert re.search(r"warning change_point: .* drifted .* run night9 \(commit c9\)", project.play("compare").output)
    failed = project.play("compare", args=["-e", "nsight_change_points=fail"], check=False)
    assert failed.rc == 2 and stats(failed)["nsight_comparison"]["verdict"] == "regressed"
    project.play("accept", {"nsight_reason": "more checks"})
    assert "change_point:" not in project.play("compare", args=["-e", "nsight_change_points=fail"]).output


def test_versus_shows_what_the_profiler_costs_with_no_history(project, new_board, builds):
    # The program reports half its frame rate when the profiler is preloaded, so the answer is known.
    rate = 'test -n "$LD_PRELOAD" && echo FPS: 50 || echo FPS: 100'
    command = ["sh", "-c", f"python3 nvtx_demo.py --iterations 3; {rate}"]
    job = {**main_job.JOB, "command": command, "figures": {"fps": "FPS: ([0-9.]+)"}, "repeat": 3}
    job |= {"matrix": {"tool": ["none", "nsys"]}, "versus": "tool"}
    project.inventory([new_board("bookworm")], **{**main_job.variables(builds), "nsight_jobs": [job]})
    project.play("setup")
    project.play("profile")
    result = project.play("compare", check=False)
    assert re.search(r"fps +100\S* +50\S* +-50.0% .* regressed", result.output)
    assert stats(result)["nsight_comparison"]["counts"] == {"reference": 1, "regressed": 1}
