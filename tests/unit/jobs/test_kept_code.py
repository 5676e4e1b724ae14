"""Calls to a board, here this machine, with and without the code that it keeps."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._api import chunks
from ansible_collections.boardlab.nsight.plugins.module_utils._files import sha256_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._remote.board import RemoteBoard, Reply


class LocalTransport:
    def __init__(self):
        self.sent = []

    def run(self, command, stdin):
        self.sent.append(len(stdin))
        done = subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, check=False)
        return Reply(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def prefix():
    """Not under /tmp, which all can write."""
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    (folder / ".boardlab-nsight").mkdir(0o755)
    yield folder
    shutil.rmtree(folder)


def sends_code(prefix, may_keep=False):
    """Whether a new task's first call had to. Its answer is right either way."""
    transport = LocalTransport()
    board = RemoteBoard(transport, sys.executable, str(prefix), may_keep)
    assert board.call(chunks.checksum, path=__file__) == sha256_of(__file__)
    return sum(transport.sent) > 5000


def kept(prefix):
    return list(prefix.glob(".boardlab-nsight/code/*"))


def test_code_is_sent_until_a_call_may_keep_it(prefix):
    assert sends_code(prefix) and not kept(prefix)
    assert sends_code(prefix, may_keep=True)
    assert not sends_code(prefix)


def test_nothing_is_kept_where_setup_has_made_nothing(prefix):
    (prefix / ".boardlab-nsight").rmdir()
    assert sends_code(prefix, may_keep=True) and not list(prefix.iterdir())


@pytest.mark.parametrize("levels_up", [0, 1, 2, 3])
@pytest.mark.parametrize("how", ["group", "others", "owner", "link"])
def test_code_that_another_user_could_have_written_is_not_run(prefix, how, levels_up):
    sends_code(prefix, may_keep=True)
    place = [*kept(prefix), *kept(prefix)[0].parents][levels_up]
    if how == "link":
        prefix, place = (prefix / "linked", prefix / "linked") if levels_up == 3 else (prefix, place)
        place.symlink_to(place.rename(f"{place}.real") if place.exists() else ".")
    elif how == "owner":
        if os.geteuid():
            pytest.skip("only root can give a file away")
        os.chown(place, 12345, -1)
    else:
        place.chmod(place.stat().st_mode | {"group": 0o020, "others": 0o002}[how])
    assert sends_code(prefix)


@pytest.mark.parametrize("damage", [lambda whole: b"", lambda whole: whole[:-9], lambda whole: whole[:-1] + b"?"])
def test_damaged_code_is_replaced(prefix, damage):
    sends_code(prefix, may_keep=True)
    (file,) = kept(prefix)
    file.write_bytes(damage(file.read_bytes()))
    assert sends_code(prefix, may_keep=True)
    assert not sends_code(prefix)


def test_the_code_of_old_releases_goes_and_a_foreign_file_stays(prefix):
    folder = prefix / ".boardlab-nsight/code"
    folder.mkdir(0o755)
    for age, name in enumerate([*(f"{number:032x}-30b02f0" for number in range(6)), "notes"]):
        (folder / name).touch()
        os.utime(folder / name, (0, 1000 - age))
    sends_code(prefix, may_keep=True)
    assert {path.name[31:32] for path in kept(prefix) if not path.stat().st_size} == {"0", "1", "2", ""}
