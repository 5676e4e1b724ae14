# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records, sets and restores a board's power mode and clocks.

Each change is written to a journal before it is made, so that any later process can undo it.
"""

import os
import re
import shutil
import time
from typing import Callable, Dict, List, Optional

from .._commands import run, wait_until
from .._files import read_json, read_text, remove_file, write_json
from .._records.board import Clock
from .._records.finding import Finding, Refusal, error_findings, finding
from .._records.manifest import Conditions, are_locked, free_clocks
from .._typing import TypedDict
from . import nvpmodel, sensors

BOOT_ID = "/proc/sys/kernel/random/boot_id"
_JOURNAL = "power.json"
_SHOWN_CLOCK = re.compile(r"(?m)^([\w-]+):? .*?MinFreq=(\d+) MaxFreq=(\d+) CurrentFreq=(\d+)")
# The memory clock keeps its limits when it is locked.
_FREE_MEMORY_CLOCK = re.compile(r"(?m)^EMC .*MaxFreq=(\d+) CurrentFreq=(?!\1 )\d+ FreqOverride=0")
# The kernel applies a new limit a moment after it is written.
_SETTLING_S = 1


def conditions() -> Conditions:
    """As the board shows them now, whoever set them."""
    mode = nvpmodel.current_mode() if shutil.which("nvpmodel") else None
    in_sysfs, shown = sensors.clocks(), _clocks_in(_show())
    return {
        "power_mode": mode.name if mode else None,
        "clocks_locked": are_locked(shown or in_sysfs),
        "clocks": {**in_sysfs, **shown} or None,
        "temperatures_c": sensors.temperatures() or None,
    }


def check(power_mode: str, lock_clocks: bool) -> List[Finding]:
    """Why `apply` would fail. It changes nothing."""
    found = _check_mode(power_mode) if power_mode else []
    if lock_clocks and not shutil.which("jetson_clocks"):
        found.append(finding("power_unsupported", "lock_clocks needs jetson_clocks, which this board lacks."))
    elif lock_clocks and os.geteuid() != 0:
        found.append(_needs_root("Locking the clocks"))
    return found


def apply(power_mode: str, lock_clocks: bool, journal_dir: str) -> None:
    """Set the mode and lock the clocks, or raise Refusal. Either way, `restore` undoes what was done."""
    if not power_mode and not lock_clocks:
        return
    # Restoring first keeps an earlier job's settings from being recorded as the board's own.
    obstacles = restore(journal_dir) or check(power_mode, lock_clocks)
    if obstacles:
        raise Refusal(*obstacles)
    journal = _Journal(journal_dir)
    wanted = nvpmodel.find_mode(power_mode) if power_mode else None
    current = nvpmodel.current_mode() if wanted else None
    if wanted and current and wanted.id != current.id:
        # A change of mode also frees clocks that the board's owner had locked.
        if shutil.which("jetson_clocks"):
            journal.note_clocks()
        journal.note({"mode_id": current.id, "mode_name": current.name, "changed_to": wanted.id})
        nvpmodel.set_mode(wanted.id, wanted.name)
    if lock_clocks:
        journal.note_clocks()
        _lock_clocks(journal_dir)


def restore(journal_dir: str, abandoned: bool = False) -> List[Finding]:
    """Undo what the journal holds, newest first. What could not be undone stays in it for the next try.

    Since a journal was `abandoned`, someone may have chosen another mode. That one stays.
    """
    try:
        journal = _Journal(journal_dir)
        if abandoned and journal.is_overruled():
            journal.forget()
        journal.undo_all()
    except (Refusal, OSError) as error:
        cause = error_findings(error)[0]
        message = "The board's power settings were not put back. " + cause["message"]
        remedy = cause["remedy"] if cause["code"] in ("damaged_file", "newer_format", "needs_privileges") else None
        return [finding("power_not_restored", message, evidence=cause["evidence"], remedy=remedy)]
    return []


def left_changed(journal_dir: str) -> List[str]:
    """What `restore` would undo of an abandoned journal, in words that follow "the board is"."""
    journal = _Journal(journal_dir)
    return [] if journal.is_overruled() else journal.changes()


def cool_down(below_c: float, timeout_s: float, give_up: Callable[[], bool] = lambda: False) -> List[Finding]:
    """Wait until the hottest sensor is below the limit."""
    deadline = time.monotonic() + timeout_s
    while True:
        temperature = sensors.hottest(sensors.temperatures())
        if temperature is None:
            message = "The board has no temperature sensor, so the job did not wait for it to cool."
            return [finding("too_hot", message, remedy="Wait a fixed time instead, with a sleep in before.")]
        if temperature < below_c:
            return []
        if give_up():
            raise Refusal(finding("interrupted", "The runner was told to stop while the board cooled."))
        if time.monotonic() >= deadline:
            message = "After {:g} s the board was at {:.1f} C, not below {:g} C. The job ran all the same."
            return [finding("too_hot", message.format(timeout_s, temperature, below_c))]
        time.sleep(max(0, min(1, deadline - time.monotonic())))


class _Step(TypedDict, total=False):
    # Either the mode that the board had, and the one that it got;
    mode_id: int
    mode_name: str
    changed_to: int
    # or the file in which jetson_clocks stored the clocks, and in which boot.
    clocks_file: str
    boot_id: Optional[str]


class _Journal:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = os.path.join(folder, _JOURNAL)
        self._steps: List[_Step] = (read_json(self._path) or {}).get("undo", [])

    def note(self, step: _Step) -> None:
        self._steps.append(step)
        self._save()

    def note_clocks(self) -> None:
        name = "clocks-{}.conf".format(len(self._steps))
        path = os.path.join(self._folder, name)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        # The script asks before it overwrites, and splits its arguments at spaces: hence a fresh, relative name.
        remove_file(path)
        _jetson_clocks(self._folder, "--store", name)
        if not read_text(path):
            raise Refusal(
                finding("power_failed", "jetson_clocks --store saved nothing, so the clocks were left alone.")
            )
        self.note({"clocks_file": name, "boot_id": read_text(BOOT_ID)})

    def is_overruled(self) -> bool:
        """Whether the board is in a mode that is neither its earlier one nor the job's."""
        known = [mode for step in self._steps if "changed_to" in step for mode in (step["mode_id"], step["changed_to"])]
        current = nvpmodel.current_mode() if known else None
        return current is not None and current.id not in known

    def changes(self) -> List[str]:
        found = []
        for step in self._steps:
            if "mode_id" in step:
                current = nvpmodel.current_mode()
                if current is None or current.id != step["mode_id"]:
                    mode = "the power mode " + current.name if current else "an unknown power mode"
                    found.append("in {}, where it had {} (id {})".format(mode, step["mode_name"], step["mode_id"]))
        # A reboot frees the clocks.
        if self._steps and self._steps[-1].get("boot_id") == read_text(BOOT_ID):
            found.append("with its clocks changed")
        return found

    def forget(self) -> None:
        self._steps = []
        self._save()

    def undo_all(self) -> None:
        failure: Optional[Refusal] = None
        for step in reversed(self._steps[:]):
            try:
                self._undo(step)
            except Refusal as refusal:
                failure = failure or refusal
            # Later steps are still tried after a failure, but stay, since their order matters.
            if failure is None:
                self._steps.pop()
                self._save()
                if "clocks_file" in step:
                    remove_file(os.path.join(self._folder, step["clocks_file"]))
        if failure:
            raise failure

    def _undo(self, step: _Step) -> None:
        if "mode_id" in step:
            current = nvpmodel.current_mode()
            if current is None or current.id != step["mode_id"]:
                # A change of mode frees the clocks. Since a boot, only the board's owner can have locked them.
                rebooted = all(other.get("boot_id") != read_text(BOOT_ID) for other in self._steps)
                relock = rebooted and not _not_locked()
                nvpmodel.set_mode(step["mode_id"], step["mode_name"])
                if relock:
                    _lock_clocks(self._folder)
        elif step["boot_id"] == read_text(BOOT_ID):  # A reboot frees the clocks; the mode outlasts it.
            _jetson_clocks(self._folder, "--restore", step["clocks_file"])
            self._check_restored(step["clocks_file"])

    def _check_restored(self, name: str) -> None:
        """The script exits 0 even when its writes fail, so store the settings again and compare."""
        again = os.path.join(self._folder, "clocks-now.conf")
        remove_file(again)
        _jetson_clocks(self._folder, "--store", os.path.basename(again))
        now = (read_text(again) or "").splitlines()
        remove_file(again)
        # The file also holds present rates, which move by themselves.
        lost = [
            line
            for line in (read_text(os.path.join(self._folder, name)) or "").splitlines()
            if "min_freq" in line and line not in now
        ]
        if lost:
            raise Refusal(
                finding("power_failed", "jetson_clocks --restore left clocks locked.", evidence="\n".join(lost))
            )

    def _save(self) -> None:
        if self._steps:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            write_json(self._path, {"undo": self._steps}, 0o644)
        else:
            remove_file(self._path)


def _check_mode(power_mode: str) -> List[Finding]:
    if not shutil.which("nvpmodel"):
        return [finding("power_unsupported", "power_mode needs nvpmodel, which this board lacks.")]
    wanted, current = nvpmodel.find_mode(power_mode), nvpmodel.current_mode()
    if wanted is None:
        names = ", ".join(mode.name for mode in nvpmodel.modes())
        remedy = "Use one of: {}.".format(names) if names else None
        return [finding("power_mode_unknown", "This board has no power mode {}.".format(power_mode), remedy=remedy)]
    if current and current.id == wanted.id:
        return []
    if current and nvpmodel.needs_reboot(current, wanted):
        message = "Going from {} to {} switches parts of the GPU, which takes a reboot.".format(
            current.name, wanted.name
        )
        remedy = "Run sudo nvpmodel -m {} on the board, let it reboot, and run the job again.".format(wanted.id)
        return [finding("power_mode_needs_reboot", message, remedy=remedy)]
    if os.geteuid() != 0:
        return [_needs_root("Setting the power mode")]
    if current is None:
        return [finding("power_failed", "nvpmodel -q names no current mode, so none could be put back afterwards.")]
    return []


def _needs_root(work: str) -> Finding:
    return finding("needs_privileges", work + " needs root.", remedy="Run the playbook with --become.")


def _jetson_clocks(folder: str, *arguments: str) -> str:
    command = ["jetson_clocks", *arguments]
    done = run(command, cwd=folder)
    if done.status != 0:
        message = "{} ended with status {}.".format(" ".join(command), done.status)
        raise Refusal(finding("power_failed", message, evidence=done.output.strip()))
    return done.output.strip()


def _lock_clocks(folder: str) -> None:
    """The script exits 0 even when its writes fail, so read the clocks back."""
    said = _jetson_clocks(folder)
    if not wait_until(lambda: not _not_locked(), _SETTLING_S, 0.5):
        message = "jetson_clocks did not lock the clocks: {}.".format(_not_locked())
        remedy = "Run sudo jetson_clocks and sudo jetson_clocks --show on the board. Or leave lock_clocks out."
        raise Refusal(finding("power_failed", message, evidence=said, remedy=remedy))


def _not_locked() -> str:
    """What shows that the clocks are not locked, or nothing."""
    shown = _show()
    clocks = _clocks_in(shown) or sensors.clocks()
    free = ["{} may run at {min_mhz} to {max_mhz} MHz".format(name, **clocks[name]) for name in free_clocks(clocks)]
    if _FREE_MEMORY_CLOCK.search(shown):
        free.append("the memory clock is free")
    return ", ".join(free) or ("" if are_locked(clocks) else "the board shows no clock of a CPU or GPU")


def _show() -> str:
    """What only root can see, such as the memory clock."""
    if os.geteuid() != 0 or not shutil.which("jetson_clocks"):
        return ""
    return run(["jetson_clocks", "--show"], timeout=20).output


def _clocks_in(shown: str) -> Dict[str, Clock]:
    clocks = {}
    # A core that is switched off keeps the limits that it last had.
    for name, minimum, maximum, current in _SHOWN_CLOCK.findall(re.sub(r"(?m)^cpu.*Online=0.*", "", shown)):
        per_mhz = 1000 if name.startswith("cpu") else 1000000
        clocks[sensors.clock_name(name.lower())] = sensors.clock(int(minimum), int(maximum), int(current), per_mhz)
    return {name: clock for name, clock in clocks.items() if not sensors.is_switched_off(name)}
