"""What real systemd makes of a schedule that changes, and of a board's own time zone."""

import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.calendars import firings

from .helpers import SPOOL, eventually, leftovers, schedule, spooled


def plain_job(name, when):
    return {"name": name, "command": "true", "tool": "none", "schedule": when}


@pytest.mark.parametrize(
    "kind",
    ["bookworm", pytest.param("bullseye", marks=pytest.mark.slow), pytest.param("trixie", marks=pytest.mark.slow)],
)
def test_moving_a_schedule_to_a_time_that_has_passed_starts_nothing(new_board, project, kind):
    board = new_board(kind)
    project.inventory(board)
    soon = datetime.now(UTC) + timedelta(seconds=10)
    later = f"{soon + timedelta(hours=12):%H:%M}"
    names = ("moved", "off", "dropped")
    schedule(project, plain_job("moved", f"{soon:%H:%M:%S}"), *(plain_job(name, later) for name in names[1:]))
    eventually(lambda: spooled(board) and not leftovers(board))
    board.run("systemctl stop nsight-off.timer")
    passed = f"{datetime.now(UTC) + timedelta(seconds=1):%H:%M:%S}"
    schedule(project, plain_job("dropped", ""), nsight_only="dropped")
    time.sleep(1)

    schedule(project, *(plain_job(name, passed) for name in (*names, "new")))

    time.sleep(2)
    assert len(list((board.rootfs / SPOOL.lstrip("/") / "batches").iterdir())) == 1
    assert board.run("systemctl is-active 'nsight-*.timer'").stdout.split() == ["active"] * 4


def test_a_board_in_berlin_has_a_run_in_every_night_of_the_spring(new_board, project):
    zones = ("Europe/Berlin", "CET", "EET")
    board = new_board("bookworm", files={f"/usr/share/zoneinfo/{z}": Path("/usr/share/zoneinfo", z) for z in zones})
    board.run("ln -sf /usr/share/zoneinfo/Europe/Berlin /etc/localtime")
    project.inventory(board, nsight_timezone="Europe/Berlin")
    typed = {"plain": "02:00", "winter": "02:00 CET", "summer": "02:00 CEST", "east": "03:00 EET", "utc": "01:00 utc"}

    schedule(project, *(plain_job(name, when) for name, when in typed.items()))

    year = datetime.now(UTC).year + 1
    for name in typed:
        lines = re.findall("OnCalendar=(.*)", board.run(f"systemctl cat nsight-{name}.timer").stdout)
        times = firings(lines, f"{year}-03-20 12:00", 14, lambda command: board.run(command).stdout)
        assert [moment[8:10] for moment in times] == [f"{day:02}" for day in (*range(21, 32), 1, 2, 3)], name
