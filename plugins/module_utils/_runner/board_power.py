# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The power settings belong to the whole board, so their journal lies where every project and user finds it.

For as long as the journal exists, so does a unit that undoes it at the next boot.
"""

import contextlib
import glob
import os
import sys
from typing import Callable, List

from .._board import power, systemd
from .._commands import wait_until
from .._deletion import remove_tree
from .._files import locked, read_text, sync, write_atomically
from .._records.finding import Finding, Refusal, error_findings, finding
from .._spool.spool import Spool, runner_command
from .processes import is_alive, started_at

STATE_FOLDER = "/var/lib"
UNIT_FOLDER = "/etc/systemd/system"
UNIT = "boardlab-nsight-power.service"
# How long a user without root gives that unit, or the clean-up after a killed runner, to do its work.
_PATIENCE_S = 30


def change(power_mode: str, lock_clocks: bool) -> None:
    """From the board's own settings to these. With neither, to its own. Refusal means that nothing may be measured."""
    obstacles = put_back()
    if obstacles:
        raise Refusal(*obstacles)
    if os.geteuid() != 0:
        power.apply(power_mode, lock_clocks, _folder())
    elif power_mode or lock_clocks:
        with locked(os.path.dirname(_folder())):
            os.makedirs(_folder(), exist_ok=True)
            sync(os.path.dirname(_folder()))
            write_atomically(_owner_path(), _identity(os.getpid()).encode(), 0o644)
            # Where /etc is read-only, the next job puts the mode back.
            with contextlib.suppress(OSError):
                _write_unit()
            power.apply(power_mode, lock_clocks, _folder())


def put_back() -> List[Finding]:
    """Undo this process's changes, or those of a runner that is gone. Returns what is still wrong."""
    if os.geteuid() != 0 or not files():
        return outstanding()
    with locked(os.path.dirname(_folder())):
        is_mine = read_text(_owner_path()) == _identity(os.getpid())
        if _is_in_use() and not is_mine:
            return []
        failures = power.restore(_folder(), abandoned=not is_mine)
        # What could not be undone is from now on for anyone to try.
        for path in [_owner_path()] if failures else reversed(files()):
            remove_tree(path)
        if not (failures or is_mine):
            systemd.systemctl("reset-failed", UNIT)
        return [
            finding(item["code"], item["message"], evidence=item["evidence"], remedy=_remedy()) for item in failures
        ]


def await_own_settings(give_up: Callable[[], bool]) -> None:
    """Before anything is measured. Only root can put them back."""
    if os.geteuid() != 0 and systemd.is_booted():
        wait_until(lambda: give_up() or not outstanding(), _PATIENCE_S, interval=0.5)
    change("", False)


def outstanding() -> List[Finding]:
    """What a runner that is gone has left changed. It changes nothing, and needs no root."""
    try:
        left = [] if _is_in_use() else power.left_changed(_folder())
    except (Refusal, OSError) as error:
        return [finding("power_not_restored", error_findings(error)[0]["message"], remedy=_remedy())]
    if not left:
        return []
    message = "An earlier job left the board {}.".format(" and ".join(left))
    return [finding("power_not_restored", message, remedy=_remedy())]


def files() -> List[str]:
    """What lies on the board for this, unless another runner is using it."""
    is_another = _is_in_use() and read_text(_owner_path()) != _identity(os.getpid())
    return [] if is_another else [path for path in (_folder(), *_unit_paths()) if os.path.lexists(path)]


def forget_unit() -> None:
    """systemd keeps a unit that it has loaded, though its file is gone."""
    if os.geteuid() == 0 and systemd.is_booted() and systemd.properties(UNIT, "LoadState")["LoadState"] == "loaded":
        systemd.systemctl("daemon-reload")


def _remedy() -> str:
    return (
        "The next job with --become tries to put it back. By hand, set the mode with sudo nvpmodel -m ID; "
        "a reboot frees the clocks. To keep the board as it is, delete {}.".format(_folder())
    )


def _folder() -> str:
    """Where that disk is read-only, nvpmodel cannot keep a mode beyond a boot either."""
    is_read_only = os.statvfs(STATE_FOLDER).f_flag & os.ST_RDONLY
    return os.path.join("/run" if is_read_only else STATE_FOLDER, "boardlab-nsight-power")


def _owner_path() -> str:
    return os.path.join(_folder(), "owner")


def _identity(pid: int) -> str:
    """A process's id alone is used again."""
    return " ".join([str(pid), str(started_at(pid)), read_text(power.BOOT_ID) or ""])


def _is_in_use() -> bool:
    owner = read_text(_owner_path()) or ""
    pid = owner.partition(" ")[0]
    return pid.isdigit() and is_alive(int(pid)) and owner == _identity(int(pid))


def _unit_paths() -> List[str]:
    return [os.path.join(UNIT_FOLDER, "multi-user.target.wants", UNIT), os.path.join(UNIT_FOLDER, UNIT)]


def _write_unit() -> None:
    """With a copy of this runner, since the spool's disk may be missing at boot."""
    runner = os.path.join(_folder(), "runner.pyz")
    with open(sys.argv[0], "rb") as source:
        write_atomically(runner, source.read())
    command = runner_command(runner, "restore-power", Spool(_folder()))
    # A timer that was missed during the power cut starts its job at boot.
    timers = sorted(map(os.path.basename, glob.glob(os.path.join(UNIT_FOLDER, "nsight-*.service"))))
    lines = [
        "# Written by boardlab.nsight for as long as a job has the power settings changed.",
        "[Unit]",
        "Description=Put back the power mode that an interrupted Nsight profiling job changed",
        "ConditionPathExists=" + runner,
        "After=nvpmodel.service",
        *("Before=" + name for name in timers),
        "",
        "[Service]",
        "Type=oneshot",
        "ExecStart=" + systemd.exec_setting(command),
        "TimeoutStartSec=300",
        "",
    ]
    link, unit = _unit_paths()
    write_atomically(unit, "\n".join(lines).encode(), 0o644)
    os.makedirs(os.path.dirname(link), exist_ok=True)
    os.symlink(unit, link)
    sync(os.path.dirname(link))
