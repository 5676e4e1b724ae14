"""Services, containers, power modes, and the tools that need a GPU."""

import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.lab import rootfs
from tests.lab.cache import NATIVE_ARCH, require
from tests.support.main_job import WORKLOAD
from tests.support.processes import kill_controller
from tests.support.project import LOCALHOST

from .helpers import (
    DEMO,
    await_process,
    eventually,
    job,
    leftovers,
    outcome,
    profile,
    provision,
    shell_job,
)

STAND_INS = Path(__file__).parents[2] / "stand_ins"
UNIT = """\
[Service]
User=guest
Environment=COUNT=1000000
ExecStart=/usr/bin/python3 /srv/nvtx_demo.py \\
    --iterations ${COUNT}
Restart=always
PrivateTmp=yes
ProtectSystem=strict
"""


@pytest.fixture
def service(board):
    board.write({"/srv/nvtx_demo.py": WORKLOAD, "/etc/systemd/system/perception.service": UNIT})
    board.run("systemctl daemon-reload && systemctl restart perception")

    def state():
        pid = "$(systemctl show -P MainPID perception)"
        script = f"systemctl cat perception; systemctl is-active perception; tr '\\0' ' ' </proc/{pid}/cmdline"
        return board.run(script, check=False).stdout

    eventually(lambda: "--iterations 1000000" in state())
    yield state
    board.run("systemctl stop perception")


def test_a_service_is_profiled_and_put_back(user, board, service):
    perception = {"name": "demo", "service": "perception", "duration": 2, "trace": "nvtx"}
    running = service()
    profile(user, perception)
    assert outcome(user).is_good and service() == running

    board.run("systemctl stop perception")
    stopped = service()
    profile(user, perception, {**perception, "name": "absent", "service": "absent"}, check=False)
    assert outcome(user).is_good and service() == stopped and not leftovers(board)
    assert outcome(user, "absent").codes() == ["service_failed"]


def test_a_killed_runner_still_restores_the_service_and_the_power_mode(user, board, service):
    tools = {f"/usr/bin/{name}": STAND_INS / name for name in ("nvpmodel", "jetson_clocks", "tegrastats")}
    board.write({**tools, "/etc/nvpmodel.conf": STAND_INS / "nvpmodel.conf"})

    def conditions():
        return board.run("nvpmodel -q; jetson_clocks --show").stdout

    running, usual = service(), conditions()
    power = {"power_mode": "maxn_super", "lock_clocks": True}
    profile(user, shell_job("demo", "sleep 1", **power), job("unknown", power_mode="TURBO"), check=False)
    result = outcome(user)
    assert result.is_good and result.manifest["conditions"]["power_mode"] == "MAXN_SUPER" and conditions() == usual
    assert len((result.folder / "telemetry.csv").read_text().splitlines()) > 1
    assert outcome(user, "unknown").codes() == ["power_mode_unknown"]

    long_job = {"name": "demo", "service": "perception", "duration": 300, "trace": "nvtx", **power}
    process = user.start("profile", vars={"nsight_jobs": [long_job]})
    await_process(board, "/bin/sh /var/lib/nsight")
    kill_controller(process)
    assert conditions() != usual
    board.run("systemctl kill --signal=KILL 'nsight-run-*'")

    eventually(lambda: (service(), conditions()) == (running, usual))
    assert user.play("collect", check=False).rc != 0 and outcome(user).codes() == ["interrupted"]
    board.write(dict.fromkeys(tools))


@pytest.fixture
def image(tmp_path):
    """A lab board's root filesystem as a podman image, in a store of the test's own."""
    require("podman", "podman")
    base = rootfs.base("bookworm", NATIVE_ARCH)
    store = Path("/var/tmp") / f"nsight-podman-{uuid.uuid4().hex[:8]}"
    podman = [shutil.which("podman"), f"--root={store}/root", f"--runroot={store}/run", "--runtime=runc"]
    podman += ["--cgroup-manager=cgroupfs", "--events-backend=none"]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/podman").write_text(f'#!/bin/sh\nexec {" ".join(podman)} "$@"\n')
    (tmp_path / "bin/podman").chmod(0o755)
    with subprocess.Popen(["tar", "-C", base, "-c", "."], stdout=subprocess.PIPE) as tar:
        subprocess.run([*podman, "import", "-", "localhost/board"], stdin=tar.stdout, check=True)
    yield podman
    subprocess.run([*podman, "rm", "--all", "--force"], check=False)
    subprocess.run([*podman, "rmi", "--all", "--force"], check=False)
    subprocess.run(["umount", f"{store}/root/overlay"], check=False)
    shutil.rmtree(store)


@pytest.fixture
def localhost(project, tmp_path):
    folders = {"nsight_prefix": tmp_path / "prefix", "nsight_spool_dir": tmp_path / "spool", "nsight_link_dir": ""}
    project.env["PATH"] = f"{tmp_path / 'bin'}:{project.env['PATH']}"
    return {"here": {**LOCALHOST, **folders}}


def test_a_container_job(project, builds, image, localhost):
    provision(project, localhost, builds)
    limits = ["--network none", "--ulimit nofile=1024:1024", "--ulimit nproc=1024:1024"]
    container = {"image": "localhost/board", "engine": "podman", "args": limits}

    profile(
        project,
        shell_job("demo", 'test -e /run/.containerenv && echo "$WHO"', container=container, env={"WHO": "in side"}),
        job("planned", command=[*DEMO[:3], "100000"], duration=1, container=container),
        job("no-image", container={**container, "image": "localhost/absent", "args": ["--pull=never"]}),
        check=False,
    )

    assert outcome(project, host="here").is_good and outcome(project, host="here").output.endswith("in side\n")
    assert outcome(project, "planned", "here").is_good
    assert outcome(project, "no-image", "here").codes() == ["container_failed"]
    assert re.search(
        r"It said: .*image not known.* Check the image's name", outcome(project, "no-image", "here").messages
    )
    assert subprocess.run([*image, "ps", "-aq"], capture_output=True, check=True).stdout == b""


def test_a_build_is_checked_against_the_images_glibc(project, builds, image, localhost, board):
    """This build loads on glibc 2.31, and its OS runtime tracing does not on the image's 2.36."""
    from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import new_job
    from ansible_collections.boardlab.nsight.plugins.module_utils._runner.container import ContainerLaunch
    from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import command_builder_of, layout_of

    [install] = layout_of("nsys").recognise(str(builds.nsys_tree("2020.4.3")))
    limits = ["--network=none", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", project.env["PATH"])
        plan = command_builder_of("nsys").plan(install, new_job("demo", "nsys", ["true"]))
        findings = ContainerLaunch(plan, {"image": "localhost/board", "engine": "podman", "args": limits}).check(
            install
        )

    [refusal] = [item for item in findings if item["severity"] == "error"]
    assert refusal["code"] == "symbol_missing" and "osrt_trace" in refusal["blocks"]
    assert refusal["message"].startswith("In localhost/board")


def test_real_ncu_takes_the_command_line_and_finds_no_gpu(user, board, builds):
    user.play("setup", vars={"nsight_tools": ["ncu"], "nsight_ncu_source": builds.ncu_tree()})
    pasted = (
        "ncu --target-processes all --kernel-name regex:.+ --metrics all --csv --export r --force-overwrite sleep 0.2"
    )

    played = profile(user, {"name": "demo", "command": pasted}, check=False)

    result = outcome(user)
    assert played.rc != 0 and "--set=full" in result.manifest["profiler_command"]
    assert result.codes() and "option_unsupported" not in result.codes() and "--set full" in result.messages
    assert not leftovers(board)
