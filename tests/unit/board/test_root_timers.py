"""What a root timer may rely on."""

import os
import pwd
import shlex

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._board.accounts import own_account
from ansible_collections.boardlab.nsight.plugins.module_utils._records.job import new_job
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.preflight import safety
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.command import Plan

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files of root's")
OTHER = 1234


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Folders `theirs` and `ours`, and `mixed`, which is root's and holds another user's code."""
    for name in (
        "theirs/run.sh",
        "theirs/bench",
        "their app/run",
        "ours/run.sh",
        "ours/x.py",
        "mixed/x.py",
        "mixed/run",
    ):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("#!/bin/sh\n" if "run" in name else "")
        path.chmod(0o644 if name.endswith(".py") else 0o755)
        if not name.startswith("ours"):
            os.chown(str(path), OTHER, -1)
    for name in ("theirs", "their app"):
        os.chown(str(tmp_path / name), OTHER, -1)
    (tmp_path / "bench").symlink_to(tmp_path / "theirs/bench")
    guest = pwd.struct_passwd(("guest", "x", OTHER, OTHER, "", str(tmp_path / "theirs"), ""))
    monkeypatch.setattr(pwd, "getpwnam", lambda name: guest)

    def codes(command, cwd="", beside=None, **env):
        job = new_job("demo", "nsys", [word.replace("@", str(tmp_path)) for word in shlex.split(command)])
        job.update(cwd=cwd.replace("@", str(tmp_path)), env={key: env[key].replace("@", str(tmp_path)) for key in env})
        job.update(beside or {})
        order = {"installs": {"nsys": {"executable": "/bin/true"}}, "search_path": "/usr/bin:" + str(tmp_path)}
        plan = Plan(job, [], job["command"], [], [], [], [])
        return {item["code"] for item in safety.check_root_job(order, plan, own_account(), "/var/lib")}

    return codes


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("sh -c 'cd @/theirs && ./run.sh'", {}),
        ("bash -ec 'cd @/mixed;./run'", {}),
        ("""sh -c '"@/their app/run" --fast'""", {}),
        ("sh -c '~guest/bench'", {}),
        ("""sh -c "sh -c '(@/theirs/bench)|cat'" """, {}),
        ("sh -c '@/the*s/bench'", {}),
        ("taskset 1 bench", {}),
        ("env PYTHONPATH=@/theirs python3 -m x", {}),
        ("env PATH=@/theirs:/usr/bin true", {}),
        ("python3 @/theirs", {}),
        ("python3 @/mixed", {}),
        ("python3 -m x", {"cwd": "@/mixed"}),
        ("python3 -m x", {"cwd": "~guest"}),
        ("@/theirs/not-there-yet", {}),
        ("true --plugin=@/theirs/bench", {}),
        ("bash -c true", {"BASH_ENV": "@/theirs/later"}),
        ("true", {"LD_LIBRARY_PATH": "/usr/local/cuda/lib64:/tmp"}),
    ],
)
def test_another_users_code_is_refused(check, command, options):
    assert "unsafe_path" in check(command, **options)


@pytest.mark.parametrize(
    ("command", "options", "codes"),
    [
        ("python3 -m x --log /dev/null", {"cwd": "@/ours"}, set()),
        ("./uploaded --size 8", {"MODE": "fast"}, set()),
        ("sh -c 'cd @/ours && python3 x.py'", {}, set()),
        ("@/ours/run.sh", {}, {"unchecked_command"}),
        ("sh uploaded", {}, {"unchecked_command"}),
        ("sh -c '$TOOL'", {}, {"unchecked_command"}),
        ("true --out /tmp", {}, {"unchecked_command"}),
    ],
)
def test_roots_own_code_passes_and_what_cannot_be_seen_is_named(check, command, options, codes):
    assert check(command, **options) == codes


def test_the_load_and_the_ready_command_are_checked_too(check, tmp_path):
    theirs = [str(tmp_path / "theirs/bench")]
    assert check("true") == set()
    assert (
        check("true", beside={"load": theirs})
        == check("true", beside={"ready": {"command": theirs}})
        == {"unsafe_path"}
    )
