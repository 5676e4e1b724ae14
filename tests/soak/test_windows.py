"""Windows with every build, in every kind of launch, and through every fault."""

import shutil

import pytest

from tests.integration.jobs.helpers import leftovers, outcome, profile, provision
from tests.integration.jobs.servers import (
    FAULTS,
    UPLOAD,
    Service,
    check_command_and_service,
    check_container,
    check_fault,
    windows,
)
from tests.integration.jobs.test_containers import LIMITS, podman, running  # noqa: F401 - fixtures
from tests.lab.cache import run
from tests.support.local_runner import LocalRunner
from tests.support.project import LOCALHOST
from tests.support.servers import PROGRAMS, VERSIONS, assert_own_requests, free_port, server_job

ON_DISK = {"nsight_spool_dir": "/data/spool"}
TICK = "import os, time; from nvtx_demo import Nvtx; nvtx = Nvtx()\n"


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def board(version, new_module_board, module_project, builds):
    made = new_module_board("bookworm", f"board-{version[:4]}").add_disk()
    (module_project.dir / "nsight.lock.yml").unlink(missing_ok=True)
    provision(module_project, [made], builds, version, **ON_DISK)
    assert version[:6] in made.run("nsys --version").stdout
    yield made
    made.stop()


@pytest.fixture
def user(project, board):
    project.inventory(board, **ON_DISK)
    return project


def test_a_command_and_a_service(user, board):
    check_command_and_service(user, Service(board))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_window(user, board, fault):
    check_fault(user, Service(board), fault)


def test_the_traps_of_sessions(user, board, version):
    def script(name, text, **options):
        defaults = {"ready": {"log": "up"}, "load": "sleep 0.5", "repeat": 1, "stop_signal": "TERM", **UPLOAD}
        return server_job(1, name=name, command=["python3", "-c", TICK + text], **{**defaults, **options})

    work = "print('up')\nwhile not os.path.exists('die'):\n with nvtx.range('infer'): time.sleep(0.02)\nexit(3)"
    # A program that mostly sleeps may get no sample in a short window.
    busy = work.replace("time.sleep(0.02)", "sum(range(10**6))")
    phases = "for name in 'loading', 'steady', 'saving':\n with nvtx.range(name): time.sleep(0.5)\nprint('done')"
    whole = {"ready": None, "load": None}
    profile(
        user,
        script("at-once", work, ready=None, load="sleep 2"),
        script("spanning", "with nvtx.range('life'):\n print('up'); time.sleep(99)", trace="nvtx,osrt"),
        script("dies", work, load=["sh", "-c", "sleep 0.5; touch die; sleep 5"]),
        # On a new kernel, 2022.4 hangs whenever it samples.
        script("sampled", busy, repeat=2, cpu_sampling=version != "2022.4.2"),
        script("range", phases, capture={"nvtx": "steady"}, **whole),
        script("no-cuda", phases, capture="cuda_profiler_api", **whole),
        check=False,
    )

    def result(name, repeat=1):
        return outcome(user, name, board.name, repeat)

    assert result("at-once").is_good and result("sampled", 2).is_good
    assert "empty_window" in result("spanning").codes()
    assert result("dies").codes() == ["workload_failed"] and result("dies").ranges["infer"]
    assert (result("range").codes(), result("range").ranges, result("range").output) == ([], {"steady": 1}, "done\n")
    assert result("no-cuda").codes() and not leftovers(board)


@pytest.mark.parametrize("kind", ["new", "running", "on the board's network"])
def test_a_container(version, podman, running, project, builds, tmp_path, kind):  # noqa: F811
    folders = {"nsight_prefix": tmp_path / "prefix", "nsight_spool_dir": tmp_path / "spool", "nsight_link_dir": ""}
    provision(project, {"here": {**LOCALHOST, **folders}}, builds, version)
    new = {"image": "localhost/bookworm", "engine": "podman", "args": LIMITS}
    if kind == "on the board's network":
        profile(project, server_job(free_port(), container={**new, "args": ["--network=host", *LIMITS[1:]]}, **UPLOAD))
        assert_own_requests(windows(project, "demo", "here"))
    else:
        check_container(project, new if kind == "new" else {"name": "dev", "engine": "podman"}, 8)
    assert (
        run(podman, "ps", "-a", "--format={{.Names}}").split() == ["dev"]
        and "nsys" not in running().rpartition("COMMAND")[2]
    )


def test_the_oldest_build(new_board, project, builds):
    provision(project, [new_board("bullseye")], builds, "2020.4.3")
    profile(project, server_job(free_port(), **UPLOAD))
    assert_own_requests(windows(project, "demo", "bullseye"))


@pytest.mark.parametrize(
    ("misled", "said"),
    [
        ('[ "$1" = start ] && set -- start --session=other$$', "records nothing"),
        ('[ "$1$3" = sessions ] && exit', "cannot be seen"),
    ],
)
def test_a_session_that_nsys_does_not_see(version, builds, tmp_path, monkeypatch, misled, said):
    """A script in front of real nsys gives start another session, at which it exits 0; or hides the list."""
    runner, script = LocalRunner(tmp_path, builds), tmp_path / "nsys"
    shutil.copytree(PROGRAMS, runner.work, dirs_exist_ok=True)
    install = runner.install(version)
    script.write_text(f'#!/bin/sh\n[ "$2" = --help ] || {{ {misled}; }}\nexec {install["executable"]} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(runner, "install", lambda version: {**install, "executable": str(script)})
    result = runner.one(server_job(free_port()))
    assert result.codes() == ["window_failed"] and said in result.messages and "GET" not in result.output


def test_a_user_without_root_whose_reports_the_controller_reads(new_board, project, builds):
    board = new_board("bookworm")
    project.inventory(board, user="guest", nsight_tools=["nsys"], nsight_nsys_source=builds.nsys_tree())
    project.play("setup")
    job = server_job(free_port(), figures={"qps": {"file": "result.json"}, "calls": {"nvtx": "infer"}}, **UPLOAD)
    profile(project, job, nsight_process_on="controller")
    found = windows(project, "demo", "bookworm")
    assert_own_requests(found)
    assert [window.summary["figures"]["calls"] for window in found] == [10, 20, 30] and found[0].summary["figures"][
        "qps"
    ]


def test_containers_with_no_profiler_and_an_endless_load(podman, running, project, tmp_path):  # noqa: F811
    project.inventory(
        {"here": {**LOCALHOST, "nsight_prefix": tmp_path / "none", "nsight_spool_dir": tmp_path / "spool"}}
    )
    both = {"engine": "podman", "load_inside": True, "keep_entrypoint": True}
    containers = {"new": {"image": "localhost/bookworm", "args": LIMITS}, "old": {"name": "dev"}}
    options = {
        "tool": "none",
        "ready": {"command": "python3 client.py --requests 1"},
        "load": ["sh", "-c", "echo $DISTRO $WHO; python3 client.py --requests 100000"],
        "duration": 2,
        "env": {"WHO": "me"},
        "artifacts": "totals.json",
        "figures": {"response_ms": "latency: ([0-9.]+)"},
        **UPLOAD,
    }
    profile(
        project,
        *(server_job(8000, name=name, container={**both, **own}, **options) for name, own in containers.items()),
    )
    for name in containers:
        for window in windows(project, name, "here"):
            load = (window.folder / "load.log").read_text()
            assert load.startswith("humble me\n") and "KeyboardInterrupt" in load and window.codes("warning") == []
        assert (window.folder / "artifacts/totals.json").exists()
