# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives each repeat what its program printed and wrote, and the figures in that."""

import os
from typing import Dict, List, Set

from .._records.finding import Finding, errors, finding, with_severity
from .._records.job import Job
from .deadlines import SAVING_GRACE_S, deadline_for
from .outputs.artifacts import Artifacts
from .outputs.figures import Sources, find_figures
from .outputs.log import OutputLog, Transcript
from .outputs.matching import Stamps, changed
from .repeat import OpenRepeat


class Outputs:
    """Of one start of the program, which may serve several windows."""

    def __init__(self, log: OutputLog, job: Job, artifacts: Artifacts, units: Dict[str, str]) -> None:
        """`units` gathers the figures' units, so that the first one printed holds for all repeats of the job."""
        self._units = units
        self.log = log
        self._job = job
        self._artifacts = artifacts
        artifacts.note_start()
        self._at_opening: Stamps = artifacts.figure_stamps()
        # The figures that a window has shown, and those that one has lacked while they might yet come at the end.
        self._shown: Set[str] = set()
        self._awaited: Set[str] = set()

    def begin_measuring(self) -> None:
        """What came before is kept, and gives no figure."""
        self.log.take()
        self._at_opening = self._artifacts.figure_stamps()

    def close_window(self, repeat: OpenRepeat, printed: Transcript, load: Transcript, is_last: bool) -> List[Finding]:
        """Returns what is to be said of the figures that are missing."""
        missing = self._collect(repeat, printed, load, has_ended=False)
        found: List[Finding] = []
        for name in self._awaited & set(repeat.found):
            found.append(finding("figure_missing", "The figure {} was not found in an earlier window.".format(name)))
        self._shown |= set(repeat.found)
        self._awaited -= self._shown
        for name, why in missing.items():
            if name in self._shown or repeat.figures[name]["source"] == "load" or why["code"] != "figure_missing":
                found.append(why)
                continue
            self._awaited.add(name)
            why["remedy"] = "The job fails unless the program gives it as it ends. It then goes to the last window."
            found += [] if is_last else [with_severity("info", why)]
        return found

    def finish(self, repeat: OpenRepeat, printed: Transcript, had_windows: bool) -> None:
        """The program has ended. `printed` is its output since the last window, or all of it."""
        of_window = dict(repeat.found)
        missing = self._collect(repeat, printed, Transcript(), has_ended=True)
        if had_windows:
            missing = {name: why for name, why in missing.items() if name in self._awaited}
            late = {name: value for name, value in repeat.found.items() if name in self._awaited}
            repeat.found = {**late, **of_window}
            repeat.forgo_energy(late)
        repeat.findings += self._artifacts.unwritten()
        repeat.findings += [] if errors(repeat.findings) else missing.values()

    def _collect(
        self, repeat: OpenRepeat, printed: Transcript, load: Transcript, has_ended: bool
    ) -> Dict[str, Finding]:
        written = changed(self._at_opening, self._artifacts.figure_stamps())
        repeat.findings += self._artifacts.gather(repeat.folder, repeat.manifest["files"], has_ended)
        files = {name: os.path.join(repeat.folder, "artifacts", name) for name in written}
        deadline = deadline_for(self._job, "reading the figures", SAVING_GRACE_S)
        deadline.allow_for((printed.size + load.size) * len(repeat.figures))
        figures = dict(repeat.figures)
        for name, unit in self._units.items():
            figures[name] = {**figures[name], "unit": unit}
        repeat.found, missing = find_figures(figures, Sources(printed, load, files), deadline)
        self._units.update((name, found.unit) for name, found in repeat.found.items())
        return missing
