# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The opt-in changes to a board: permissions, and system libraries. Each is noted, so that it can be undone."""

import os
import re
from typing import List, Optional, Set, Tuple

from .._commands import run
from .._diagnosis.packages import provider
from .._files import read_text, remove_file, write_atomically
from .._paths import Paths, resolve
from .._records.board import BoardFacts
from .._records.finding import Finding, Refusal, finding
from .._typing import TypedDict
from .store import Store, store_of

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
PARANOID_FILE = "/etc/sysctl.d/99-zz-boardlab-nsight.conf"
COUNTERS_FILE = "/etc/modprobe.d/boardlab-nsight.conf"
DRIVER_PARAMETERS = "/proc/driver/nvidia/params"


# In an image there is no earlier value to note.
_UNBOOTED = "the default at the next boot"
_HEADER = "# Written by boardlab.nsight.setup, and taken away by boardlab.nsight.remove.\n"
_COUNTERS = _HEADER + "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"
_APT_TIMEOUT_S = 900


class Settings(TypedDict):
    perf_event_paranoid: Optional[int]
    counter_access: bool


UNCHANGED: Settings = {"perf_event_paranoid": None, "counter_access": False}


def pending_settings(store: Store, board: BoardFacts, settings: Settings) -> Tuple[List[str], List[Finding]]:
    """What `apply_settings` would change, and what the user should know."""
    findings = []
    if settings["counter_access"] and not _has_counter_option(board):
        message = "This GPU's driver has no option that opens its counters to users other than root."
        findings.append(finding("setting_unavailable", message))
    elif settings["counter_access"] and "RmProfilingAdminOnly: 1" in store.system.text(DRIVER_PARAMETERS):
        remedy = "Reboot the board. If its initramfs loads the driver, run update-initramfs -u first."
        findings.append(finding("reboot_needed", "The GPU's counters are still root's alone.", remedy=remedy))
    return change_settings(store, _possible(board, settings), check_mode=True), findings


def apply_settings(paths: Paths, board: BoardFacts, settings: Settings) -> List[str]:
    store = store_of(paths)
    if os.geteuid() != 0 and not store.is_image:
        raise Refusal(finding("needs_privileges", "nsight_perf_event_paranoid and nsight_counter_access need root."))
    with store.changing():
        return change_settings(store, _possible(board, settings), check_mode=False)


def change_settings(store: Store, settings: Settings, check_mode: bool) -> List[str]:
    paranoid = _change_paranoid(store, settings["perf_event_paranoid"], check_mode)
    return paranoid + _change_counters(store, settings["counter_access"], check_mode)


def _change_paranoid(store: Store, level: Optional[int], check_mode: bool) -> List[str]:
    earlier = store.journal()["settings"].get("perf_event_paranoid")
    if level is None:
        if earlier is None:
            return []
        if not check_mode:
            remove_file(store.place(PARANOID_FILE))
            if earlier != _UNBOOTED and not store.is_image:
                _set_paranoid(int(earlier))
            _note(store, perf_event_paranoid=None)
        return ["perf_event_paranoid back to {}".format(earlier)]
    text = "{}kernel.perf_event_paranoid = {}\n".format(_HEADER, level)
    if (store.is_image or _paranoid() == level) and store.system.text(PARANOID_FILE) == text:
        return []
    if not check_mode:
        if earlier is None:
            _note(store, perf_event_paranoid=_UNBOOTED if store.is_image else _paranoid())
        if not store.is_image:
            _set_paranoid(level)
        _write(store, PARANOID_FILE, text)
    return ["perf_event_paranoid to {}".format(level)]


def _change_counters(store: Store, wanted: bool, check_mode: bool) -> List[str]:
    if wanted and store.system.text(COUNTERS_FILE) != _COUNTERS:
        if not check_mode:
            _note(store, counter_access=True)
            _write(store, COUNTERS_FILE, _COUNTERS)
        return ["GPU counters open to all users"]
    if not wanted and store.journal()["settings"].get("counter_access"):
        if not check_mode:
            remove_file(store.place(COUNTERS_FILE))
            _note(store, counter_access=False)
        return ["GPU counters back to root alone, from the next boot"]
    return []


def _has_counter_option(board: BoardFacts) -> bool:
    """Of the Tegra boards, only Jetson Thor has the desktop driver. Orin's nvidia module drives the display alone."""
    return board["family"] not in ("jetson", "drive") or (board["family"], board["soc"]) == ("jetson", "tegra264")


def _possible(board: BoardFacts, settings: Settings) -> Settings:
    return {**settings, "counter_access": settings["counter_access"] and _has_counter_option(board)}


def _paranoid() -> int:
    text = read_text(PARANOID)
    if not text:
        message = "This kernel has no perf events, so perf_event_paranoid cannot be set."
        raise Refusal(finding("setting_unavailable", message, severity="error", remedy="Unset the variable."))
    return int(text)


def _set_paranoid(level: int) -> None:
    if _paranoid() != level:
        with open(PARANOID, "w") as stream:
            stream.write("{}\n".format(level))


def _note(store: Store, **settings: object) -> None:
    store.note(settings={**store.journal()["settings"], **settings})


def _write(store: Store, path: str, text: str) -> None:
    store.make_folder(os.path.dirname(path))
    write_atomically(store.place(path), text.encode(), 0o644)


def packages_for(findings: List[Finding]) -> List[str]:
    """The packages that would cure the missing libraries which cost a capability."""
    evidence = "\n".join(item["evidence"] for item in findings if item["code"] == "library_missing" and item["blocks"])
    advice = (provider(library) or "" for library in re.findall(r"(\S+): cannot open shared object file", evidence))
    # NVIDIA's driver and CUDA are described in words, and are the user's to install.
    return sorted({package for package in advice if re.fullmatch(r"[a-z0-9+.-]+", package)})


def install_packages(paths: Paths, packages: List[str]) -> List[str]:
    """Returns the packages that the board gained."""
    if os.geteuid() != 0:
        raise Refusal(finding("needs_privileges", "nsight_system_libraries needs root."))
    store = Store(resolve(paths)["prefix"])
    command = ["apt-get", "install", "--yes", "--no-install-recommends", "--no-remove", "--no-upgrade", *packages]
    with store.changing():
        # A repository that is out of reach fails the update, though the one that matters may have answered.
        run(["apt-get", "update"], _APT_TIMEOUT_S)
        planned = set(re.findall(r"^Inst (\S+) \(", _apt([*command, "--simulate"]), re.MULTILINE))
        store.note(packages=sorted(planned.union(store.journal()["packages"])))
        _apt(command)
    return sorted(planned)


def remove_packages(store: Store, check_mode: bool) -> List[str]:
    """Remove the packages that setup added, except those that something else has come to depend on."""
    ours = set() if store.is_image else set(store.journal()["packages"])
    ours &= _installed() if ours else set()
    if ours and not check_mode:
        # Unlike apt, dpkg refuses to take dependants along.
        run(["dpkg", "--purge", *sorted(ours)], _APT_TIMEOUT_S)
        kept = ours & _installed()
        if kept:
            # The refusal left them marked for removal.
            run(["apt-mark", "install", *sorted(kept)])
        ours -= kept
    return ["package " + name for name in sorted(ours)]


def _installed() -> Set[str]:
    listing = run(["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package}\n"]).output
    return set(re.findall(r"^installed (\S+)$", listing, re.MULTILINE))


def _apt(command: List[str]) -> str:
    done = run(command, _APT_TIMEOUT_S, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    if done.status:
        last = done.output.strip().splitlines()[-1:]
        raise Refusal(finding("apt_failed", "apt-get failed: " + "".join(last), evidence=done.output[-2000:]))
    return done.output
