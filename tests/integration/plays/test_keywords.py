"""The roles under Ansible's play keywords, on each release of ansible-core."""

import json

import pytest

from tests.integration.jobs.helpers import job, outcome, shell_job

from .helpers import held, insist, role, runs, switched_off, task, write_play

pytestmark = pytest.mark.usefixtures("each_core")

BOTH = [("a", "demo", "ok"), ("b", "demo", "ok")]
# Its output does not appear in its command, which Ansible may print.
FAILING = shell_job("demo", "echo last-$((6*7)); exit 3")


def test_the_report_is_written_when_every_board_fails_or_is_off(project, board):
    project.inventory({"off": switched_off(project, board), "failing": board.host_vars()}, nsight_jobs=[FAILING])

    played = project.play("profile", check=False)

    (run,) = runs(project)
    assert held(run) == [("failing", "demo", "failed")] and run["hosts"]["off"]["findings"][0]["code"] == "unreachable"
    assert "Connection refused" in (project.results / "latest/report.html").read_text()
    assert (played.rc, played.recap["off"]["unreachable"], played.recap["failing"]["failed"]) == (4, 1, 1)
    assert played.output.count("last-42") == played.output.count("Connection refused") == 1
    assert not played.warnings

    assert project.play("profile", args=["--limit", "off"], check=False).rc == 4
    assert (
        runs(project)[-1]["status"] == "failed"
        and (project.results / runs(project)[-1]["run_id"] / "report.html").exists()
    )


def test_when_may_skip_the_first_host(pair):
    roles = [role(name, when="inventory_hostname == 'b'") for name in ("doctor", "profile", "accept", "collect")]

    played = pair.play(write_play(pair, roles=roles))

    assert [held(run) for run in runs(pair)] == [BOTH[1:]] and list(runs(pair)[0]["hosts"]) == ["b"]
    assert list(json.loads((pair.results / "doctor.json").read_text())["hosts"]) == ["b"]
    assert "b demo: accepted" in played.output and not played.warnings


def test_batches_and_free_hosts_make_one_run_that_compare_can_judge(pair):
    roles = [role("profile"), role("compare")]
    wide = {"nsight_threshold_percent": 400}
    pair.play(write_play(pair, roles=[role("doctor"), role("profile")], strategy="free"))

    played = pair.play(write_play(pair, roles=roles, serial=1, vars=wide))

    assert [held(run) for run in runs(pair)] == [BOTH, BOTH] and runs(pair)[1]["verdict"] == "passed"
    assert len(json.loads((pair.results / "doctor.json").read_text())["hosts"]) == 2
    assert played.output.count("a  demo  ok") == played.output.count("b  demo  ok") == 1
    assert not played.warnings


def test_no_log_hides_a_failing_job_and_not_its_neighbour(project, board):
    hosts = {"a": {**board.host_vars(), "quiet": True, "nsight_jobs": [FAILING]}, "b": board.host_vars()}
    project.inventory(hosts, nsight_jobs=[job()], quiet=False)

    played = project.play(write_play(project, roles=[role("profile", no_log="{{ quiet }}")]), args=["-v"], check=False)

    assert played.recap["a"]["failed"] and "last-42" not in played.output and "a  demo" not in played.output
    assert "b  demo  ok" in played.output and "last-42" in outcome(project, host="a").output


def test_delegate_to_uses_the_delegates_python(project, board):
    desk = {"ansible_connection": "local", "ansible_python_interpreter": "/no/such/python"}
    real = {**board.host_vars(), "ansible_python_interpreter": "/usr/bin/{{ python }}", "python": "python3"}
    project.inventory({"desk": desk, "real": real}, nsight_jobs=[job()])
    tasks = [
        {"ansible.builtin.import_role": {"name": "boardlab.nsight.profile"}, "delegate_to": "real"},
        task("job", {**job(), "board_name": "real"}, delegate_to="real"),
    ]

    project.play(write_play(project, hosts="desk", tasks=tasks))

    assert [held(run) for run in runs(project)] == [[("desk", "demo", "ok"), ("real", "demo", "ok")]]


def test_ignore_unreachable_ignore_errors_and_rescue_go_on(project, board):
    project.inventory({"off": switched_off(project, board), "failing": board.host_vars()}, nsight_jobs=[FAILING])
    profile = {"ansible.builtin.import_role": {"name": "boardlab.nsight.profile"}}
    failed = "nsight_outcome.jobs[0].findings[0].code == 'workload_failed' and 'last-42' in nsight_outcome.msg"
    tasks = [
        {"block": [profile], "rescue": [insist(failed)], "ignore_unreachable": True},
        insist("not nsight_outcome.ok", "nsight_outcome.reachable == (inventory_hostname == 'failing')"),
        task("job", FAILING, ignore_errors=True, ignore_unreachable=True, register="direct"),
        insist("not direct.ok", "direct is unreachable or direct.jobs[0].status == 'failed'"),
    ]

    played = project.play(write_play(project, tasks=tasks))

    assert played.recap["failing"]["rescued"] == played.recap["failing"]["ignored"] == 1
    assert played.recap["off"]["ignored"] == 2
    # Once by the role, and once in the module's result.
    assert played.output.count("The output ends: last-42") == 2


def test_loops_add_to_the_plays_run_and_tags_choose(pair):
    each = {"nsight_jobs": [job("{{ item }}")]}
    tasks = [
        {"ansible.builtin.include_role": {"name": "boardlab.nsight.profile"}, "loop": ["x", "y"], "vars": each},
        task("job", {**job("z"), "wait": False}, loop=[1, 2], register="started"),
        task("job_results", {"started": "{{ started }}"}, register="fetched"),
        insist("fetched.jobs | map(attribute='repeat') | sort == [1, 2]"),
    ]
    play = write_play(pair, hosts="a", roles=[role("remove", tags="wipe")], tasks=tasks)

    pair.play(play, args=["--skip-tags", "wipe"])

    assert [held(run) for run in runs(pair)] == [[("a", name, "ok") for name in "xyz"]]


def test_a_number_elsewhere_in_the_file_does_not_refuse_a_matrix(pair):
    text = "rack_slot: 01\nnsight_jobs: [{name: m, command: './app {batch}', matrix: {batch: [1, 8]}}]\n"
    (pair.dir / "jobs.yml").write_text(text)
    (pair.dir / "version.yml").write_text("nsight_nsys_version: 2024.10\n")

    assert "m-batch-1, m-batch-8" in pair.play("profile", args=["--check", "-e", "@jobs.yml"]).output
    refused = pair.play("setup", args=["-e", "@version.yml", "--limit", "a"], check=False)
    assert refused.rc == 2 and "nsight_nsys_version was read as the number 2024.1" in refused.output


def test_a_warning_of_ansibles_during_a_fetch_loses_no_page(project, board):
    project.inventory(board, ansible_sftp_executable="/bin/false")
    large = shell_job("demo", "head -c 6000000 /dev/urandom >large", artifacts=["large"])

    played = project.play("profile", {"nsight_jobs": [large]})

    assert any("sftp transfer mechanism failed" in line for line in played.warnings)
    assert (outcome(project).folder / "artifacts/large").stat().st_size == 6000000
    assert (project.results / "latest/report.html").exists()
