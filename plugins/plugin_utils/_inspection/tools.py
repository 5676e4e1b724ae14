# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The builds with which the controller can open a report."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from ...module_utils._records.build import Install
from ...module_utils._tools.registry import layout_of
from .._config.builds import BuildSettings


def candidates(settings: BuildSettings, tool: str, version: str | None, exact: bool) -> Iterator[Install]:
    """The build on the PATH, then one from the cache or the source, which is fetched only if it is asked for.

    The first is tried whatever its version says, since builds read more than their versions promise.
    """
    if on_path := _on_path(tool):
        yield on_path
    from .._builds.local import local_install

    if fetched := local_install(settings, tool, version, exact):
        yield fetched


def _on_path(tool: str) -> Install | None:
    layout = layout_of(tool)
    command = shutil.which(layout.command_name)
    if command is None:
        return None
    executable = os.path.realpath(command)
    # A wrapper script can export, but does not show where an importer is.
    return layout.at(os.path.dirname(executable)) or bare_install(tool, None, executable)


def bare_install(tool: str, version: str | None, executable: str = "") -> Install:
    """A build whose folders are not known."""
    return {"tool": tool, "version": version, "root": "", "target_dir": "", "executable": executable, "importer": None}
