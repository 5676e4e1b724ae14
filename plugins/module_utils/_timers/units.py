# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The systemd units of a schedule."""

import os
from typing import Dict, List

from .._board.systemd import OOM_SETTING, UNIT_SETTINGS, command_line
from .._files import read_text, write_atomically
from .._paths import home
from .._runner.orders import runner_command
from .._spool.spool import Spool
from .._typing import Json

MARK = "# Written by boardlab.nsight.schedule, which replaces or removes this file."


def unit_folder() -> str:
    return "/etc/systemd/system" if os.geteuid() == 0 else os.path.join(home(), ".config/systemd/user")


def timer_name(spool: Spool, job_name: str) -> str:
    return _stem(spool, job_name) + ".timer"


def service_name(spool: Spool, job_name: str) -> str:
    return _stem(spool, job_name) + ".service"


def _stem(spool: Spool, job_name: str) -> str:
    # Neither a project's name nor a job's can hold a colon.
    return "nsight-{}:{}".format(spool.project, job_name) if spool.project else "nsight-" + job_name


def stamp_path(spool: Spool, job_name: str) -> str:
    """Where systemd remembers the last firing, to catch up a missed one."""
    folder = "/var/lib/systemd/timers" if os.geteuid() == 0 else os.path.join(home(), ".local/share/systemd/timers")
    return os.path.join(folder, "stamp-" + timer_name(spool, job_name))


def render(spool: Spool, schedule: Json) -> Dict[str, str]:
    """The text of each unit, by its path."""
    job_name, runner = schedule["name"], schedule["runner"]
    extra = ["OnCalendar=" + moment.replace("T", " ").replace("Z", " UTC") for moment in schedule["skipped_times"]]
    service = [
        "[Unit]",
        "Description=Nsight profiling job " + job_name,
        "After=time-sync.target nvpmodel.service",
        "",
        "[Service]",
        "ExecStart=" + _exec(runner_command(runner, "fire", spool, job_name)),
        "ExecStopPost=" + _exec(runner_command(runner, "recover", spool)),
        *UNIT_SETTINGS,
        OOM_SETTING,
    ]
    timer = [
        "[Unit]",
        "Description=Schedule of the Nsight profiling job " + job_name,
        "",
        "[Timer]",
        "OnCalendar=" + schedule["calendar"],
        *(["# The nights on which summer time skips that time.", *extra] if extra else []),
        "AccuracySec=1s",
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    units = {service_name(spool, job_name): service, timer_name(spool, job_name): timer}
    return {os.path.join(unit_folder(), name): "\n".join([MARK, *lines, ""]) for name, lines in units.items()}


def keep_for_this_run(spool: Spool, job_name: str) -> None:
    """Without its file, a service that runs loses the settings that clean up after a killed runner."""
    runtime = "/run/systemd/system" if os.geteuid() == 0 else "/run/user/{}/systemd/user".format(os.geteuid())
    name = service_name(spool, job_name)
    text, copy = read_text(os.path.join(unit_folder(), name)), os.path.join(runtime, name)
    if text:
        os.makedirs(runtime, exist_ok=True)
        write_atomically(copy, "{}ExecStopPost={}\n".format(text, _exec(["/bin/rm", "-f", copy])).encode(), 0o644)


def _exec(command: List[str]) -> str:
    return "{} {}".format(command[0], command_line(command[1:]))
