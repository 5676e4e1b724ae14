# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds and checks every copy of a tool on the board, on the PATH or off it, and picks the one that counts."""

import functools
import glob
import itertools
import os
import re
from typing import Dict, List, Optional, Set, Tuple

from .._board.accounts import login_user, may_run, shell_path, sudo_path
from .._board.gpu import Gpu
from .._compat.abi import check_install
from .._compat.system import check_flavour, check_system
from .._elf.sysroot import Sysroot, subfolders
from .._records.board import BoardFacts
from .._records.build import Install
from .._records.finding import Finding, errors, finding
from .._store import builds
from .._store.builds import inspect
from .._store.store import Store
from .._tools.layout import arch_of, label
from .._tools.registry import layout_of
from .._versions import version_key
from .._wording import listed

OURS = "collection"
# What abi_info and driver_info found already: by the build's folder, and then by "abi" or "driver".
Known = Dict[str, Dict[str, List[Finding]]]
# Where people unpack things, and what they call them.
_UNPACKING_PLACES = ("/opt", "/usr/local", "/srv", "/data", "/media")
_TELLING_NAME = re.compile(r"nsight(?!-results)|nsys|^ncu|ndld|^target-linux", re.IGNORECASE)
_SEARCH_DEPTH = 3
_MAX_FOLDERS = 500


class Copy:
    def __init__(self, install: Install, origin: str) -> None:
        self.install = install
        self.origin = origin
        self.findings: List[Finding] = []
        # The commands that lead to it, such as "sudo nsys".
        self.commands: List[str] = []

    def lost(self) -> Set[str]:
        return {capability for item in errors(self.findings) for capability in item["blocks"]}

    def starts(self) -> bool:
        return not self.lost() >= set(layout_of(self.install["tool"]).capabilities)


def examine_copies(
    tool: str, prefix: str, board: BoardFacts, gpu: Gpu, target_dir: str, checked: Known
) -> Tuple[List[Copy], Optional[Copy]]:
    """Every copy, and the collection's current one if it has one. `target_dir` is one that the user vouches for."""
    in_use = builds.current(prefix, tool)
    ours = [install for install in builds.installed(prefix) if install["tool"] == tool]
    known = {os.path.realpath(install["executable"]) for install in ours}
    others = [install for install in discover(tool) if os.path.realpath(install["executable"]) not in known]
    copies = [Copy(install, OURS) for install in ours]
    copies += [Copy(install, _origin(install)) for install in _one_for_each_root(others, board)]
    for copy in copies:
        if copy.install["target_dir"] != target_dir:
            copy.findings += check_flavour(copy.install, board)
        if not any(item["code"] == "wrong_architecture" for item in copy.findings):
            is_spare = copy.origin == OURS and copy.install != in_use
            _examine(copy, board, gpu, checked.get(copy.install["root"], {}), is_spare)
    return copies, next((copy for copy in copies if copy.install == in_use), None)


def best(copies: List[Copy]) -> Optional[Copy]:
    """The one that can do most; then the one with the fewest findings, the one on the PATH, and the newest."""

    def merit(copy: Copy) -> Tuple[int, ...]:
        health = copy.starts(), -len(copy.lost()), -len(copy.findings)
        return (*health, len(copy.commands), *version_key(copy.install["version"]))

    return max(copies, key=merit, default=None)


def _examine(copy: Copy, board: BoardFacts, gpu: Gpu, found: Dict[str, List[Finding]], is_spare: bool) -> None:
    install, layout = copy.install, layout_of(copy.install["tool"])
    if copy.origin != OURS and not may_run(install["executable"]):
        message = "Another user can change {}, so it was read but not run.".format(install["executable"])
        remedy = "Make the folder and those above it writable by root or by you alone, or run boardlab.nsight.setup."
        copy.findings += check_install(install) + layout.check_placement(install)
        copy.findings.append(
            finding("unsafe_path", message, severity="warning", blocks=layout.capabilities, remedy=remedy)
        )
        return
    version = None if is_spare else layout.ask_version(install)
    if copy.origin == OURS:
        copy.findings += (found["abi"] if "abi" in found else builds.abi_findings(install)) + _damage(install)
        copy.findings += [] if is_spare else _unproved(install)
    else:
        install["version"] = version or install["version"]
        copy.findings += check_install(install) + layout.check_placement(install)
    if is_spare or not copy.starts():
        return
    if layout.tells_version and not version:
        answer = layout.ask(install, "--version")
        said = answer.output.strip().partition("\n")[0][:200] or "exit status {}".format(answer.status)
        message = "{} does not answer --version: {}".format(label(install), said)
        copy.findings.append(
            finding("broken_launcher", message, blocks=layout.capabilities, evidence=answer.output[-500:])
        )
    else:
        copy.findings += found["driver"] if "driver" in found else check_system(install, board, gpu=gpu)


def _damage(install: Install) -> List[Finding]:
    """The loader model cannot miss a file that is gone, or see that one was altered."""
    folder, name = os.path.split(install["root"])
    damaged = inspect(install["root"], Store(folder).files(name) or {})[0]
    if not damaged:
        return []
    message = "Since setup installed {}, {} changed or went missing.".format(label(install), listed(damaged))
    return [finding("install_damaged", message, severity="error", blocks=layout_of(install["tool"]).capabilities)]


def _unproved(install: Install) -> List[Finding]:
    folder, name = os.path.split(install["root"])
    record = Store(folder).record(name)
    if not (record and record.get("unproved")):
        return []
    message = "{} came with the board's image, and setup has not yet proved it here.".format(label(install))
    return [finding("unproved", message, blocks=layout_of(install["tool"]).capabilities)]


def _one_for_each_root(installs: List[Install], board: BoardFacts) -> List[Install]:
    """An install carries target directories for other boards too. That is a fault only if it has none for this one."""
    roots: Dict[str, List[Install]] = {}
    for install in installs:
        roots.setdefault(install["root"], []).append(install)
    kept = []
    for siblings in roots.values():
        fitting = [install for install in siblings if not errors(check_flavour(install, board))]
        kept += fitting or [max(siblings, key=lambda install: arch_of(install["target_dir"]) == board["arch"])]
    return kept


def _origin(install: Install) -> str:
    origins = (("/opt/nvidia/", "nvidia"), ("/usr/local/cuda", "cuda"), ("/usr/lib/", "distribution"))
    return next((origin for start, origin in origins if install["root"].startswith(start)), "other")


def discover(tool: str) -> List[Install]:
    layout = layout_of(tool)
    folders = [folder for pattern in layout.usual_folders for folder in sorted(glob.glob(pattern))]
    for place in (*_UNPACKING_PLACES, login_user().home):
        folders += _likely_folders(place)
    for command in filter(os.path.isfile, launchers(tool)):
        beside = os.path.dirname(os.path.realpath(command))
        if layout.at(beside):
            folders.append(beside)
        folders += glob.glob(glob.escape(beside) + "/target")
    installs = (install for folder in dict.fromkeys(folders) for install in layout.recognise(folder))
    return list({install["executable"]: install for install in installs}.values())


def launchers(tool: str) -> List[str]:
    """Everything by the command's name on the user's PATH, on sudo's and in CUDA's bin folders, dangling links too."""
    files = Sysroot()
    folders = shell_path(files, login_user()) + sudo_path(files) + sorted(glob.glob("/usr/local/cuda*/bin"))
    paths = (os.path.join(os.path.realpath(folder), layout_of(tool).command_name) for folder in folders)
    return [path for path in dict.fromkeys(paths) if os.path.lexists(path) and not os.path.isdir(path)]


@functools.lru_cache(maxsize=None)
def _likely_folders(place: str) -> List[str]:
    """Breadth first and within a budget, since the place may hold a data set."""
    found, pending = [], [(place, 1)]
    for folder, depth in itertools.islice(pending, _MAX_FOLDERS):
        for path, linked in subfolders(folder):
            if _TELLING_NAME.search(os.path.basename(path)):
                found.append(path)
            elif depth < _SEARCH_DEPTH and not linked:
                pending.append((path, depth + 1))
    return found
