"""The playbooks on one board on loopback, beside hand-written playbooks."""

import os
import subprocess

from ..support import main_job
from .controller import BY_HAND
from .speed import PLAIN_COMMAND, PREFIX, TRIALS, pack_installed_build, provisioned_board
from .table import medians, row

FETCH_PATIENCE_S = 60


def measure():
    with provisioned_board() as (user, board):
        by_hand = {"archive": pack_installed_build(user, board), "prefix": PREFIX}
        first_setup(user, board, by_hand)
        nothing_to_do(user, by_hand)
        short_job(user)
        board.run("head -c 1G /dev/urandom >/root/big")
        row("Fetching 1 GiB under `become` with Ansible's `fetch`", _fetch_by_hand(user))


def first_setup(user, board, by_hand):
    def wipe(name):
        user.play("remove") if name == "ours" else board.run(f"rm -rf {PREFIX}")
        os.sync()

    works = {"ours": lambda: user.set_up(changed=True), "by hand": lambda: user.play(BY_HAND / "setup.yml", by_hand)}
    _beside_hand_written("First `setup`", medians(works, TRIALS, wipe))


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


def short_job(user):
    by_hand = {"workload": main_job.WORKLOAD, "profile": PLAIN_COMMAND}
    works = {"ours": lambda: user.play("profile"), "by hand": lambda: user.play(BY_HAND / "profile.yml", by_hand)}
    _beside_hand_written("`profile` of a short job", medians(works, TRIALS))


def _beside_hand_written(work, took):
    row(work, f"{took['ours']:.2f} s. Hand-written: {took['by hand']:.2f} s")


def _fetch_by_hand(user):
    """Under become, Ansible's fetch holds the file in memory several times over. It gets one try."""
    process = user.start(BY_HAND / "fetch.yml")
    try:
        seconds = medians({"fetch": lambda: process.communicate(timeout=FETCH_PATIENCE_S)}, 1)["fetch"]
    except subprocess.TimeoutExpired:
        return f"stopped after {FETCH_PATIENCE_S} s"
    return f"{'failed after ' if process.returncode else ''}{seconds:.0f} s"
