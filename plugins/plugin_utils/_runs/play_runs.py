# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The runs that a play and a command have made, and what they ordered, so that a run can tell whether it is whole."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from ...module_utils._files import locked, read_json, write_json
from ...module_utils._records.job import Job
from .._config.results import RunSettings
from .._play_memory import PlayMemory
from .layout import RECORD, open_run, salted_key
from .records import Order
from .stored import checked

# These say how often a job runs and how it is judged, not what it measures.
_NOT_IN_THE_KEY = ("repeat", "gate", "schedule", "remarks")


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


def add_keys(results_dir: Path, jobs: list[Job]) -> None:
    with locked(str(results_dir)):
        for job in jobs:
            measured = {name: value for name, value in job.items() if name not in _NOT_IN_THE_KEY}
            job["key"] = salted_key(results_dir, json.dumps(measured, sort_keys=True))


@contextlib.contextmanager
def ordering(run_folder: Path, host: str, jobs: list[Job]) -> Iterator[Callable[[str], object]]:
    """Gives a function that takes the batch's id. The orders are noted first, since the play may be killed."""

    def note(batch: str) -> list[Order]:
        orders = (
            Order(host=host, job=job["name"], job_name=job["job_name"], repeats=job["repeat"], batch=batch)
            for job in jobs
        )
        return _replace(run_folder, host, jobs, list(orders))

    earlier = note("")
    try:
        yield note
    except Exception:
        # The board's own failure is recorded, and nothing is on its way.
        _replace(run_folder, host, jobs, earlier)
        raise


def _replace(run_folder: Path, host: str, jobs: list[Job], orders: list[Order]) -> list[Order]:
    """Returns the orders that these jobs had."""
    pairs = {(host, job["name"]) for job in jobs}
    with locked(str(run_folder.parent)):
        record = read_json(str(run_folder / RECORD)) or {}
        stored = checked(record.get("orders", []), list[Order], run_folder / RECORD)
        kept = [order for order in stored if (order["host"], order["job"]) not in pairs]
        write_json(str(run_folder / RECORD), {**record, "orders": kept + orders, "unfinished": True})
    return [order for order in stored if (order["host"], order["job"]) in pairs]
