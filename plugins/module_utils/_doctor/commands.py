# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a person gets who types the tool's name on the board, with and without sudo."""

import os
import shutil
from typing import Dict, List, Optional

from .._board.accounts import login_user, may_run, shell_path, sudo_path
from .._elf.sysroot import Sysroot
from .._records.finding import Finding, finding
from .._tools.layout import SAYS_VERSION, Layout, label, run_traceless
from .._versions import version_in
from .copies import Copy, launchers


class Commands:
    def __init__(self, layout: Layout, copies: List[Copy]) -> None:
        """Follows each launcher, and notes in each copy the commands that lead to it."""
        self._layout = layout
        self._copies = copies
        self.broken: List[Finding] = []
        self._leads_to = {path: self._follow(path) for path in launchers(layout.tool)}
        files, name = Sysroot(), layout.command_name
        self._typed: Dict[str, Optional[str]] = {name: self._first(shell_path(files, login_user()))}
        if shutil.which("sudo"):
            self._typed["sudo " + name] = self._first(sudo_path(files))
        for typed, path in self._typed.items():
            copy = self._leads_to.get(path or "")
            if copy:
                copy.commands.append(typed)

    def mismatches(self, selected: Copy) -> List[Finding]:
        astray = [
            "`{}` {}".format(typed, self._fate(path))
            for typed, path in self._typed.items()
            if typed not in selected.commands
        ]
        if not astray:
            return []
        message = "{}; {} is {}.".format(", and ".join(astray), label(selected.install), selected.install["executable"])
        return [finding("path_mismatch", message)]

    def _fate(self, path: Optional[str]) -> str:
        copy = self._leads_to.get(path or "")
        if not path:
            return "is not found"
        return "runs {}{}".format(path, " ({})".format(label(copy.install)) if copy else "")

    def _first(self, folders: List[str]) -> Optional[str]:
        paths = (os.path.join(os.path.realpath(folder), self._layout.command_name) for folder in folders)
        return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)

    def _follow(self, path: str) -> Optional[Copy]:
        real = os.path.realpath(path)
        if not os.path.exists(real):
            self.broken.append(finding("broken_launcher", "{} is a link to {}, which is gone.".format(path, real)))
            return None
        for copy in self._copies:
            root = os.path.realpath(copy.install["root"])
            if real == os.path.realpath(copy.install["executable"]) or os.path.dirname(real) in (root, root + "/bin"):
                return copy
        return self._ask(path) if self._layout.tells_version and may_run(path) else None

    def _ask(self, path: str) -> Optional[Copy]:
        """A wrapper script chooses its build as it runs. Some exit 0 when they find none."""
        answer = run_traceless([path, "--version"], {}).output.strip()
        version = version_in(answer, SAYS_VERSION)
        if not version:
            message = "{} does not start the tool: {}".format(
                path, answer.partition("\n")[0][:200] or "it says nothing."
            )
            self.broken.append(finding("broken_launcher", message, evidence=answer[-500:]))
            return None
        return next((copy for copy in self._copies if copy.install["version"] == version), None)
