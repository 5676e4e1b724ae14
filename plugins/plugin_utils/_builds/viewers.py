# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the Nsight GUIs on the machine that runs Ansible."""

from __future__ import annotations

import glob
import os
import plistlib
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from ...module_utils._elf.elf import read_elf
from ...module_utils._files import read_text
from ...module_utils._tools.registry import layout_of
from ...module_utils._versions import version_in
from .._sources.catalog import tool_facts

APPLICATIONS = ("/Applications", "~/Applications")
WINDOWS_PROGRAMS = "/mnt/c/Program Files/NVIDIA Corporation"


class Viewer(NamedTuple):
    version: str
    # The folder that holds the host and target directories, and what the user starts.
    root: Path
    program: Path


def system_name() -> str:
    """Ansible runs on Windows only inside WSL, where the GUI is the Windows one."""
    if sys.platform == "darwin":
        return "macOS"
    return "Windows" if "microsoft" in (read_text("/proc/version") or "").lower() else "Linux"


def find_viewers(tool: str, system: str, own_folder: Path) -> list[Viewer]:
    title = tool_facts(tool)["title"]
    if system == "macOS":
        apps = (app for folder in APPLICATIONS for app in Path(folder).expanduser().glob(f"NVIDIA {title}*.app"))
        found = [Viewer(_app_version(app), app, app) for app in apps]
    elif system == "Windows":
        found = [Viewer(version_in(root.name) or "", root, root) for root in Path(WINDOWS_PROGRAMS).glob(f"{title} *")]
    else:
        found = _linux_viewers(tool, own_folder)
    return [viewer for viewer in dict.fromkeys(found) if viewer.version]


def viewers_in(folder: Path, tool: str) -> list[Viewer]:
    """The GUIs in a tree that run on this machine's architecture. A version may be unknown, and then is empty."""
    found = []
    for binary in sorted(folder.rglob(f"{tool_facts(tool)['gui']}.bin")):
        elf, parent = read_elf(str(binary)), binary.parent.parent
        root = parent.parent if parent.name == "host" else parent
        if elf and elf.arch == os.uname().machine:
            found.append(Viewer(version_in(root.name) or "", root, binary.with_suffix("")))
    return found


def ask_version(viewer: Viewer, tool: str) -> str:
    """The GUI needs a display, so the command-line tool beside it is asked."""
    layout = layout_of(tool)
    return next(filter(None, map(layout.ask_version, layout.recognise(str(viewer.root)))), "")


def _linux_viewers(tool: str, own_folder: Path) -> list[Viewer]:
    folders = [Path(folder) for pattern in layout_of(tool).usual_folders for folder in glob.glob(pattern)]
    folders += own_folder.glob(f"{tool}-*")
    if command := shutil.which(tool_facts(tool)["gui"]):
        beside = Path(command).resolve().parent
        folders += [folder for folder in (beside / "host", beside) if not folder.name.endswith("bin")]
    viewers = (viewer for folder in folders for viewer in viewers_in(folder, tool))
    return [viewer._replace(version=viewer.version or ask_version(viewer, tool)) for viewer in viewers]


def _app_version(app: Path) -> str:
    try:
        about = plistlib.loads((app / "Contents/Info.plist").read_bytes())
    except (OSError, ValueError):
        return version_in(app.name) or ""
    return version_in(f"{about.get('CFBundleShortVersionString')} {about.get('CFBundleVersion')} {app.name}") or ""
