# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the builds of a tool that are on a board, on the PATH or off it. It runs nothing."""

import functools
import glob
import itertools
import os
import re
from typing import List

from .._board.users import login_user, shell_path, sudo_path
from .._elf.sysroot import Sysroot, subfolders
from .._records.build import Install
from .._tools.registry import layout_of

# Where people unpack things, and what they call them.
_UNPACKING_PLACES = ("/opt", "/usr/local", "/srv", "/data", "/media")
_TELLING_NAME = re.compile(r"nsight(?!-results)|nsys|^ncu|ndld|^target-linux", re.IGNORECASE)
_SEARCH_DEPTH = 3
_MAX_FOLDERS = 500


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
