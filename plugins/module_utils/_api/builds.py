# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The controller's calls that choose, check and install a build."""

from .._compat.system import graphics_for
from .._paths import Paths
from .._records.build import Build
from .._runner.smoke import prove
from .._store import installing
from .._store.adoption import describe_installed, find_installed, in_use
from .._store.installing import Installed, InstallOptions, preflight
from .._store.libraries import install_packages
from .._typing import Json
from .build_state import builds_in_use

__all__ = ["describe_installed", "find_installed", "graphics_for", "in_use", "install", "install_packages", "preflight"]


def install(paths: Paths, build: Build, checked: Json, options: InstallOptions) -> Installed:
    return installing.install(paths, build, checked, options, prove, builds_in_use)


def prove_in_place(paths: Paths, name: str, options: InstallOptions) -> Installed:
    return installing.prove_in_place(paths, name, options, prove)
