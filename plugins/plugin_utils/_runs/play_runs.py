# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The runs that a play, and a whole command, have made."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from .._config.results import RunSettings
from .._play_memory import PlayMemory
from .layout import open_run


class PlayRuns:
    """One play makes one run, whatever its batches and its strategy."""

    def __init__(self, memory: PlayMemory, results_dir: Path) -> None:
        self._memory = memory
        self._results_dir = results_dir

    def join(
        self, host: str, jobs: list[str], settings: RunSettings, repeats_start_a_run: bool, experiment: bool
    ) -> str:
        """The id of the run that these jobs belong to. It is opened if the board is the first to get here."""
        with self._runs() as runs:
            joined = [run_id for run_id, boards in runs.items() if host in boards]
            candidates = list(runs)[list(runs).index(joined[-1]) :] if joined else list(runs)
            if joined and repeats_start_a_run and set(jobs) & set(runs[joined[-1]][host]):
                del candidates[0]
            run_id = open_run(
                self._results_dir, settings.run_id or next(iter(candidates), ""), settings.labels, experiment, host
            )
            runs.setdefault(run_id, {}).setdefault(host, []).extend(jobs)
        return run_id

    def opened(self) -> list[str]:
        """The oldest first."""
        with self._runs() as runs:
            return list(runs)

    @contextlib.contextmanager
    def _runs(self) -> Iterator[dict[str, dict[str, list[str]]]]:
        """By run id and board, the jobs that were started."""
        with self._memory.shared("runs", dict[str, dict[str, dict[str, list[str]]]]) as folders:
            yield folders.setdefault(str(self._results_dir), {})


class CommandRuns:
    """So that compare judges its own command's run, whoever else writes to the folder."""

    def __init__(self, memory: PlayMemory, results_dir: Path) -> None:
        self._memory = memory
        self._key = str(results_dir.resolve())

    def note(self, *run_ids: str) -> None:
        """With no id: the command set out to make a run, and failed."""
        with self._memory.shared("runs", dict[str, list[str]]) as folders:
            folders[self._key] = [*folders.get(self._key, []), *run_ids]

    def made(self) -> list[str] | None:
        """None if the command has not tried to make any."""
        with self._memory.shared("runs", dict[str, list[str]]) as folders:
            return folders.get(self._key)
