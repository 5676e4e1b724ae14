"""The runner's guards that need no board."""

import os

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._api import timers
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs import log as output
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.preflight import checks as preflight
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.preflight import safety
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import command_builder_of


@pytest.mark.parametrize(
    ("command", "severities"),
    [
        (["sudo", "./app"], ["error"]),
        (["env", "A=1", "/usr/bin/docker", "run", "x"], ["error"]),
        (["sh", "-c", "make;sudo ./app"], ["warning"]),
        (["./app", "--user", "sudo"], []),
    ],
)
def test_a_command_that_escapes_the_profiler_is_flagged(command, severities):
    assert [item["severity"] for item in preflight.escapes(command)] == severities


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("daily", "daily Asia/Tokyo"),
        ("*-*-* 02:00 UTC", "*-*-* 02:00 UTC"),
        ("02:00 Etc/GMT+5", "02:00 Etc/GMT+5"),
        ("*-*-* *:0/15", "*-*-* *:0/15 Asia/Tokyo"),
    ],
)
def test_every_schedule_gets_one_zone(typed, meant):
    assert timers.with_zone(typed, "Asia/Tokyo") == meant


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files of root's")
def test_the_weak_step_is_found_behind_a_link(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/app").touch(0o755)
    (tmp_path / "link").symlink_to("shared/app")
    link = str(tmp_path / "link")
    assert safety.weakest_link(link) is None
    (tmp_path / "shared").chmod(0o777)
    assert safety.weakest_link(link) == str(tmp_path / "shared")
    (tmp_path / "shared").chmod(0o1777)
    assert safety.weakest_link(link) is None
    os.chown(link, 1234, -1)
    assert safety.weakest_link(link) == str(tmp_path / "shared/app")


@pytest.mark.parametrize(("lines", "codes"), [(1000, []), (3000000, ["output_shortened"])])
def test_a_log_keeps_its_start_and_its_end(tmp_path, lines, codes):
    fifo, path = str(tmp_path / "fifo"), tmp_path / "output.log"
    os.mkfifo(fifo)
    log = output.OutputLog(fifo, str(path))
    with open(fifo, "wb") as stream:
        stream.write(b"first\n" + b"between\n" * lines + b"last\n")
    assert [item["code"] for item in log.close()] == codes
    kept = path.read_bytes()
    assert kept.startswith(b"first\n") and kept.endswith(b"last\n") and len(kept) < 2.5 * output.KEPT_BYTES
    assert (b"bytes left out" in kept) == bool(codes)


@pytest.mark.parametrize(
    ("said", "lost"),
    [
        ("Connection to Agent lost. This is most likely a bug. Internal reason: 'End of file'.\nPlease refer", True),
        ("Connection to the Agent lost.\nConnection to the Agent lost.", True),
        ("/build/agent/work/QuadD/Common/ProtobufComm/Client/ClientProxy.cpp(381): Throw in function", True),
        ("End of file", True),
        ("Connection reset by peer", True),
        ("Agent launcher failed.", False),
        ("Importer error status: Importation failed.\nUnexpected End of file", False),
    ],
)
def test_each_way_that_nsys_words_a_lost_agent_is_known(said, lost):
    assert command_builder_of("nsys").lost_agent(said) is lost
