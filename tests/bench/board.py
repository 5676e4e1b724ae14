"""The playbooks on one board, beside plain ssh and hand-written playbooks."""

import os
import shutil
import subprocess

from ..lab.board import Board
from ..lab.builds import Builds
from ..support import main_job
from .controller import BY_HAND, controller
from .table import medians, row

TRIALS = 5
PREFIX = "/opt/by-hand"
# What the collection gives nsys for the main job.
PROFILE = "profile --trace=nvtx --sample=none --cpuctxsw=none --wait=primary --force-overwrite=true --export=sqlite"
FETCH_PATIENCE_S = 60


def measure():
    board = Board("bookworm").start()
    try:
        with controller() as user:
            user.inventory(board, **main_job.variables(Builds()))
            user.set_up(changed=True)
            by_hand = {"archive": _pack_installed_build(user, board), "prefix": PREFIX}
            first_setup(user, board, by_hand)
            nothing_to_do(user, by_hand)
            short_job(user, board)
            large_result(user, board)
    finally:
        board.destroy()


def first_setup(user, board, by_hand):
    def plain():
        with by_hand["archive"].open("rb") as archive:
            user.ssh(board, f"mkdir {PREFIX} && tar -xz -C {PREFIX}", stdin=archive)

    def wipe(name):
        if name == "ours":
            user.play("remove")
        elif name != "ping":
            board.run(f"rm -rf {PREFIX}")
        os.sync()

    took = medians(
        {
            "ping": user.ping,
            "ours": lambda: user.set_up(changed=True),
            "ssh": plain,
            "by hand": lambda: user.play(BY_HAND / "setup.yml", by_hand),
        },
        TRIALS,
        wipe,
    )
    floor = took["ssh"] + took["ping"]
    row(
        f"First `setup` ({by_hand['archive'].stat().st_size / 1e6:.0f} MB packed), cache warm, smoke profile included",
        f"{took['ours']:.2f} s, {took['ours'] / floor:.2f} times. `ssh tar -xz`: {took['ssh']:.2f} s. "
        f"Hand-written: {took['by hand']:.2f} s, {took['by hand'] / floor:.2f} times",
        "at most 1.75 times (`ssh tar -xz` + 1 ping)",
        took["ours"] <= 1.75 * floor,
    )


def nothing_to_do(user, by_hand):
    works = {
        "ping": user.ping,
        "setup": lambda: user.set_up(changed=False),
        "doctor": lambda: user.play("doctor"),
        "by hand": lambda: user.play(BY_HAND / "setup.yml", by_hand),
    }
    took = medians(works, TRIALS)
    told = {name: f"{seconds:.2f} s, {seconds / took['ping']:.2f} pings" for name, seconds in took.items()}
    row("One ping", f"{took['ping']:.2f} s")
    row(
        "`setup` with nothing to do, both checks included",
        f"{told['setup']}. Hand-written, verifying nothing: {told['by hand']}",
        "at most 1.5 pings",
        took["setup"] <= 1.5 * took["ping"],
    )
    row("`doctor` on a provisioned board", told["doctor"], "at most 3 pings", took["doctor"] <= 3 * took["ping"])


def short_job(user, board):
    board.write({"/tmp/job/nvtx_demo.py": main_job.WORKLOAD})
    command = f"nsys {PROFILE} --output=report {main_job.JOB['command']}"

    def plain():
        user.ssh(board, f"cd /tmp/job && {command}")
        with (user.dir / "reports.tar").open("wb") as copy:
            user.ssh(board, "tar -c -C /tmp/job report.nsys-rep report.sqlite", stdout=copy)

    works = {
        "ping": user.ping,
        "ours": lambda: user.play("profile"),
        "ssh": plain,
        "by hand": lambda: user.play(BY_HAND / "profile.yml", {"workload": main_job.WORKLOAD, "profile": command}),
    }
    took = medians(works, TRIALS)
    main_job.assert_came_home(user.results / "latest", board.name)
    more = {name: (seconds - took["ssh"]) / took["ping"] for name, seconds in took.items()}
    row(
        "`profile` of a short job",
        f"{took['ours']:.2f} s, {more['ours']:.2f} pings more. `ssh`: {took['ssh']:.2f} s. "
        f"Hand-written: {took['by hand']:.2f} s, {more['by hand']:.2f} pings more",
        "at most 3 pings more than `ssh nsys profile --export sqlite` and a copy",
        more["ours"] <= 3,
    )


def large_result(user, board):
    """A timer's service leaves the result in the spool, so that `collect` has only the fetching to do."""
    board.run("head -c 1G /dev/urandom >/root/big")
    job = {"name": "big", "command": "cp /root/big big", "trace": ["osrt"], "artifacts": ["big"]}
    user.play("schedule", {"nsight_jobs": [{**job, "schedule": "2099-01-01"}]})
    copy = user.dir / "big"

    def prepare(name):
        shutil.rmtree(user.results, ignore_errors=True)
        copy.unlink(missing_ok=True)
        if name == "ours":
            board.run("systemctl start --wait nsight-big.service")
        os.sync()

    def collect():
        user.play("collect")
        assert next(user.results.glob("latest/*/big/1/artifacts/big")).stat().st_size == 2**30

    def plain():
        with copy.open("wb") as stream:
            user.ssh(board, "cat /root/big", stdout=stream)

    took = medians({"ours": collect, "ssh": plain}, TRIALS, prepare)
    row(
        "Fetching 1 GiB under `become`, with `collect`",
        f"{took['ours']:.2f} s, {took['ours'] / took['ssh']:.2f} times. `ssh cat`: {took['ssh']:.2f} s. "
        f"Hand-written: {_fetch_by_hand(user)}",
        "at most 1.5 times `ssh cat`",
        took["ours"] <= 1.5 * took["ssh"],
    )


def _fetch_by_hand(user):
    """Under become, Ansible's fetch holds the file in memory several times over. It gets one try."""
    process = user.start(BY_HAND / "fetch.yml")
    try:
        seconds = medians({"fetch": lambda: process.communicate(timeout=FETCH_PATIENCE_S)}, 1)["fetch"]
    except subprocess.TimeoutExpired:
        return f"stopped after {FETCH_PATIENCE_S} s"
    return f"{'failed after ' if process.returncode else ''}{seconds:.0f} s"


def _pack_installed_build(user, board):
    """The others get the same files that setup sends, and not the whole package."""
    archive = user.dir / "nsys.tar.gz"
    subprocess.run(["tar", "-czf", archive, "-C", board.rootfs / "opt/nsight/nsys-current", "."], check=True)
    return archive
