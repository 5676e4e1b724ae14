# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which Python each release of ansible-core needs on a board."""

from __future__ import annotations

from ansible.release import __version__ as running_core

from ...module_utils._records.finding import Finding, finding
from ...module_utils._versions import version_key

# The releases that raised the minimum, and to what.
_MINIMUM_PYTHON = {(2, 17): (3, 7), (2, 18): (3, 8), (2, 20): (3, 9)}


def check_python(board_python: str | None, core: str = running_core) -> list[Finding]:
    """The collection's playbooks send their own code and work all the same. Modules, its own too, do not."""
    python, running = version_key(board_python)[:2], version_key(core)[:2]
    too_new = [release for release, minimum in _MINIMUM_PYTHON.items() if release <= running and () < python < minimum]
    if not too_new:
        return []
    major, minor = min(too_new)
    needed = ".".join(map(str, _MINIMUM_PYTHON[max(too_new)]))
    message = (
        f"The board has Python {board_python}, but ansible-core {core} needs {needed} or later there. "
        "Ansible's modules will fail on this board; the collection's playbooks will not."
    )
    remedy = (
        f"Use ansible-core {major}.{minor - 1}: pip install 'ansible-core~={major}.{minor - 1}.0'. "
        f"Or install Python {needed} or later on the board, and set ansible_python_interpreter to it."
    )
    return [finding("python_too_old", message, remedy=remedy)]
