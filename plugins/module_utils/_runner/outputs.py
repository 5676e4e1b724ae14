# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives each repeat what its program printed and wrote, and the figures in that."""

import os
from typing import Dict, List, Set

from .._board.accounts import Account
from .._records.finding import Finding, errors, finding, with_severity
from . import workdir
from .figures import Sources, find_figures
from .output import OutputLog
from .repeat import Repeat


class Outputs:
    """Of one start of the program, which may serve several windows."""

    def __init__(self, log: OutputLog, folder: str, patterns: List[str], user: Account) -> None:
        self.log = log
        self._folder = folder
        self._patterns = patterns
        self._user = user
        self._at_start = self._gathered = self._at_opening = self._stamps()
        # The figures that a window has shown, and those that one has lacked while they might yet come at the end.
        self._shown: Set[str] = set()
        self._awaited: Set[str] = set()

    def begin_measuring(self) -> None:
        """What came before is kept, and gives no figure."""
        self.log.take()
        self._at_opening = self._stamps()

    def close_window(self, repeat: Repeat, printed: str, load: str, is_last: bool) -> List[Finding]:
        """Returns what is to be said of the figures that are missing."""
        missing = self._collect(repeat, printed, load)
        found: List[Finding] = []
        for name in self._awaited & set(repeat.values):
            found.append(finding("figure_missing", "The figure {} was not found in an earlier window.".format(name)))
        self._shown |= set(repeat.values)
        self._awaited -= self._shown
        for name, why in missing.items():
            if name in self._shown or repeat.figures[name]["source"] == "load":
                found.append(why)
                continue
            self._awaited.add(name)
            why["remedy"] = "The job fails unless the program gives it as it ends. It then goes to the last window."
            found += [] if is_last else [with_severity("info", why)]
        return found

    def finish(self, repeat: Repeat, printed: str, had_windows: bool) -> None:
        """The program has ended. `printed` is its output since the last window, or all of it."""
        of_window = dict(repeat.values)
        missing = self._collect(repeat, printed, "")
        if had_windows:
            missing = {name: why for name, why in missing.items() if name in self._awaited}
            late = {name: value for name, value in repeat.values.items() if name in self._awaited}
            repeat.values = {**late, **of_window}
            repeat.forgo_energy(late)
        repeat.findings += workdir.unwritten(self._folder, self._patterns, self._at_start, self._user)
        repeat.findings += [] if errors(repeat.findings) else missing.values()

    def _collect(self, repeat: Repeat, printed: str, load: str) -> Dict[str, Finding]:
        now = self._stamps()
        repeat.findings += workdir.gather(self._folder, workdir.changed(self._gathered, now), self._user, repeat.folder)
        self._gathered = now
        artifacts = os.path.join(repeat.folder, "artifacts")
        files = {name: os.path.join(artifacts, name) for name in workdir.changed(self._at_opening, now)}
        repeat.values, missing = find_figures(repeat.figures, Sources(printed, load, files))
        return missing

    def _stamps(self) -> workdir.Stamps:
        return workdir.stamps(self._folder, self._patterns, self._user)
