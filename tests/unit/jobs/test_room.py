"""An upload that does not fit is refused, and leaves the disk as it was."""

import hashlib
import shutil
from pathlib import Path

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._api import chunks
from ansible_collections.boardlab.nsight.plugins.module_utils._files import MIB
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.plugin_utils._remote import transfer
from tests.support.local_runner import StandInBoard

SMALL = {"tool": "none", "command": "true", "cwd": ""}


@pytest.fixture
def sending(tmp_path):
    """A job that uploads files of these sizes in MiB."""

    def job(*sizes, **options):
        paths = [tmp_path / f"{options.get('name', 'demo')}-{number}" for number in range(len(sizes))]
        for path, size in zip(paths, sizes, strict=True):
            path.write_bytes(path.name.encode().ljust(size * MIB))
        return {**SMALL, "upload": list(map(str, paths)), **options}

    return job


def used_mb(disk):
    return shutil.disk_usage(disk).used // MIB


@pytest.mark.parametrize("sizes", [[45], [35], [18], [3] * 15], ids=["file", "spare room", "copy", "small files"])
def test_what_does_not_fit_is_not_sent(cramped, small_disk, sending, sizes):
    with pytest.raises(Refusal, match="must keep 10 MiB") as refusal:
        cramped.upload(sending(*sizes))
    assert refusal.value.findings[0]["code"] == "disk_space" and used_mb(small_disk) == 0
    assert cramped.one(SMALL).codes() == []


def test_what_an_earlier_upload_left_makes_way(cramped, small_disk):
    incoming = Path(cramped.spool.uploads, "incoming")
    incoming.mkdir()
    (incoming / f"{'0' * 64}.part").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    assert cramped.one(SMALL).codes() == [] and not list(incoming.iterdir())


def test_files_that_no_job_waits_for_make_way(cramped, sending):
    for name in ("first", "second"):
        assert cramped.one(sending(11, name=name)).codes() == []


def test_a_cwd_without_room_is_left_as_it_was(runner, small_disk, sending):
    (small_disk / "demo-1").write_text("own")
    result = runner.one(sending(5, 38, cwd=str(small_disk)))
    assert result.codes() == ["disk_space"] and "needs 43 MiB" in result.messages
    assert {path.name: path.read_text() for path in small_disk.iterdir()} == {"demo-1": "own"}


def test_the_room_of_an_outdated_upload_counts(runner, small_disk, sending):
    for size in (25, 26):
        assert runner.one(sending(size, cwd=str(small_disk))).codes() == []
    assert used_mb(small_disk) == 26


def test_an_upload_is_removed_when_the_disk_fills_meanwhile(small_disk):
    place = {"path": str(small_disk / "uploads/file"), "size": 20 * MIB, "sha256": "0" * 64}
    chunks.receive(**place, offset=0, chunk=bytes(10 * MIB))
    (small_disk / "other").write_bytes(bytes(25 * MIB))
    with pytest.raises(Refusal, match="needs 10 MiB"):
        chunks.receive(**place, offset=10 * MIB, chunk=bytes(10 * MIB))
    assert not list((small_disk / "uploads").iterdir())


def test_an_upload_is_removed_when_its_file_shrinks(tmp_path, monkeypatch):
    source = tmp_path / "source"
    source.write_bytes(bytes(2 * MIB))
    monkeypatch.setattr(transfer, "CHUNK_BYTES", MIB)
    sha256 = hashlib.sha256(source.read_bytes()).hexdigest()
    with pytest.raises(Refusal, match="shrank"):
        transfer.upload(
            StandInBoard(), source, str(tmp_path / "uploads/file"), sha256, lambda *_: source.write_text("")
        )
    assert not list((tmp_path / "uploads").iterdir())
