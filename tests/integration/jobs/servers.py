"""What the example server goes through on a board. CI does each once, and the soak test with every build."""

import json

from tests.support.processes import kill_controller
from tests.support.servers import PROGRAMS, assert_own_requests, free_port, growing_load, ranges_in, server_job

from .helpers import all_outcomes, await_process, eventually, leftovers, outcome, profile, schedule, signal_on

UPLOAD = {"upload": [f"{PROGRAMS}/"]}
FAULTS = ("stop", "killed runner", "power cut")
UNIT = """\
[Service]
User=guest
ExecStart=/usr/bin/python3 /srv/server.py --port {port} --load-seconds 0.3
StateDirectory=server
WorkingDirectory=/var/lib/server
Restart=always
PrivateTmp=yes
ProtectSystem=strict
[Install]
WantedBy=multi-user.target
"""


class Service:
    def __init__(self, board):
        self.board, self.port = board, free_port()
        files = {f"/srv/{name}": PROGRAMS / name for name in ("server.py", "client.py", "nvtx_demo.py")}
        board.write({**files, "/etc/systemd/system/server.service": UNIT.format(port=self.port)})
        board.run("systemctl daemon-reload && systemctl enable server && systemctl restart server")
        eventually(self.answers)
        self.usual = self.state()

    def answers(self):
        request = f"cd /tmp && python3 /srv/client.py --port {self.port} --requests 1"
        return self.board.run(request, check=False).returncode == 0

    def state(self):
        """The unit, and each of its processes with the profiler's libraries in it."""
        each = "tr '\\0' ' ' </proc/$p/cmdline; grep -ci -e injection -e nsight /proc/$p/maps"
        pids = "$(grep -ls /server.service /proc/[0-9]*/cgroup | cut -d/ -f3)"
        script = f"systemctl cat server; systemctl is-active server; for p in {pids}; do {each}; done"
        return self.board.run(script, check=False).stdout

    def job(self, **options):
        load = growing_load(self.port, "/srv/client.py")
        return server_job(self.port, **{"name": "unit", "command": None, "service": "server", "load": load, **options})

    def assert_as_it_was(self):
        assert self.usual.endswith("--load-seconds 0.3 0\n")
        eventually(lambda: self.state() == self.usual and self.answers())
        eventually(lambda: not leftovers(self.board), 20)


def windows(project, name, host):
    return [outcome(project, name, host, repeat) for repeat in (1, 2, 3)]


def totals(result):
    return json.loads((result.folder / "artifacts/totals.json").read_text())


def slow_saver(port, seconds, **options):
    return server_job(port, f"--save-seconds={seconds}", stop_grace=20, artifacts="totals.json", **UPLOAD, **options)


def check_command_and_service(project, service):
    host = service.board.name
    profile(project, slow_saver(free_port(), 8, run_as="guest"), service.job())

    assert_own_requests(windows(project, "demo", host))
    assert_own_requests(windows(project, "unit", host))
    last = outcome(project, "demo", host, 3)
    assert totals(last) == {"answered": 60} and last.codes("warning") == []
    service.assert_as_it_was()


def check_fault(project, service, fault, **variables):
    """It strikes in the second window."""
    board = service.board
    load = f"python3 /srv/client.py --port {service.port}; test ! -e turns || sleep 300; touch turns"
    controller = project.start("profile", vars={"nsight_jobs": [service.job(load=["sh", "-c", load])], **variables})
    await_process(board, "sleep 300")
    kill_controller(controller)
    assert service.state() != service.usual

    if fault == "stop":
        project.play("stop", vars=variables)
    elif fault == "killed runner":
        board.run("systemctl kill --signal=KILL 'nsight-run-*'")
    else:
        board.cut_power()

    service.assert_as_it_was()
    project.play("collect", vars=variables, check=False)
    first, second = (outcome(project, "unit", board.name, repeat) for repeat in (1, 2))
    assert (first.codes(), first.ranges, second.codes()) == ([], {"infer": 20}, ["interrupted"])
    assert (second.folder / "report.nsys-rep").exists() == (fault != "power cut")
    service.assert_as_it_was()


def check_container(project, container, save_seconds):
    """The container has no network but its own, so the load runs in it."""
    figures = {"qps": {"file": "result.json"}, "response_ms": "latency: ([0-9.]+)"}
    profile(project, slow_saver(8000, save_seconds, container={**container, "load_inside": True}, figures=figures))

    found = windows(project, "demo", "here")
    assert_own_requests(found)
    assert len({window.summary["figures"]["qps"] for window in found}) == 3
    assert totals(found[2]) == {"answered": 60} and not (found[1].folder / "artifacts/totals.json").exists()


def check_killed_runner(project, board, nsys, on_timer):
    """The runner alone is killed, in the second window of a program that keeps printing."""
    port, nightly = free_port(), {"schedule": "2099-01-01"} if on_timer else {}
    load = f"python3 client.py --port {port}; test ! -e turns || sleep 300; touch turns"
    # The daemon carries no trace of the job.
    programs = f"(env -i setsid sleep 301 &); python3 server.py --port={port} --load-seconds=0.3"
    chatty = programs + " & while echo alive; do sleep 0.02; done"
    job = server_job(port, command=["sh", "-c", chatty], load=["sh", "-c", load], **UPLOAD, **nightly)
    if on_timer:
        schedule(project, job)
        board.run("systemctl start nsight-demo.service")
    else:
        controller = project.start("profile", vars={"nsight_jobs": [job]})
    await_process(board, "sleep 300")

    signal_on(board, "^/usr/bin/python3.*[.]pyz \\(run\\|fire\\)")

    if on_timer:
        eventually(lambda: not leftovers(board), 60)
        project.play("collect", check=False)
    else:
        project.finish(controller)
        eventually(lambda: not leftovers(board), 10)
    first, second = all_outcomes(project)
    assert (first.codes(), first.ranges, second.codes()) == ([], {"infer": 20}, ["interrupted"])
    assert sorted(path.name for path in second.folder.glob("report.*")) == ["report.nsys-rep"]
    assert ranges_in(second.folder / "report.nsys-rep", nsys) == 20
