# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds what each board and job is compared with."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._records.finding import Finding, bad_input, finding
from ...module_utils._typing import Json
from .._runs.accepted import read_accepted
from .._runs.result import JobResults, Pair, read_result
from .._runs.results_folder import ResultsFolder
from .._runs.run import Run

# A board and job that none of this many earlier runs had is taken as retired.
_REMEMBERED_RUNS = 7

# Whether the user chose a board and job, from the pair and the job's name without matrix values.
Choice = Callable[[Pair, str], bool]


class Expected(NamedTuple):
    """A board and job that the baseline has."""

    job_name: str
    run_id: str
    recent: bool = True


@dataclass
class Baseline:
    # By run id, the oldest first. Each has good repeats.
    results: dict[str, JobResults] = field(default_factory=dict)
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)
    in_same_run: bool = False


class Baselines:
    """One meaning of nsight_baseline."""

    expected: dict[Pair, Expected]

    def of(self, pair: Pair) -> Baseline:
        raise NotImplementedError


def choose_baselines(results_folder: ResultsFolder, typed: str, candidate: Run, chosen: Choice) -> Baselines:
    word = typed.lower()
    if word == "accepted":
        return _Accepted(results_folder)
    if word == "previous":
        return _Earlier(results_folder, candidate, 1, chosen)
    if re.match(r"last *:", word):
        count = word.partition(":")[2].strip()
        if not re.fullmatch(r"0*[1-9][0-9]{0,5}", count):
            raise bad_input(f"nsight_baseline cannot be {typed!r}.", "Give the number of runs, as in last:7.")
        return _Earlier(results_folder, candidate, int(count), chosen)
    folder = results_folder.find(typed, "nsight_baseline")
    if folder.resolve() == candidate.folder.resolve():
        raise bad_input(f"nsight_baseline and nsight_candidate are the same run, {candidate.run_id}.")
    return _OneRun(Run.read(folder))


class _OneRun(Baselines):
    def __init__(self, run: Run) -> None:
        self._run_id = run.run_id
        self._results = {result.pair: result for result in run.results}
        self.expected = {result.pair: Expected(result.job_name, run.run_id) for result in run.results}

    def of(self, pair: Pair) -> Baseline:
        return _baseline(self._run_id, self._results.get(pair))


class _Accepted(Baselines):
    def __init__(self, results_folder: ResultsFolder) -> None:
        self._results_dir = results_folder.results_dir
        self._entries = read_accepted(results_folder.results_dir)
        self.expected = {pair: Expected(entry["job_name"], entry["run_id"]) for pair, entry in self._entries.items()}

    def of(self, pair: Pair) -> Baseline:
        if pair not in self._entries:
            return Baseline()
        entry = self._entries[pair]
        result = read_result(self._results_dir / entry["run_id"], pair)
        repeats = [repeat for repeat in result.good if repeat.number in entry["repeats"]] if result else []
        if len(repeats) < len(entry["repeats"]):
            message = f"The accepted baseline, in run {entry['run_id']}, was deleted or is damaged."
            return Baseline(findings=[finding("run_not_found", message, remedy="Restore it, or accept another run.")])
        return Baseline({entry["run_id"]: JobResults(*pair, repeats)}, entry["reason"])


class _Earlier(Baselines):
    """The last runs before the candidate in which the board and job had a good repeat."""

    def __init__(self, results_folder: ResultsFolder, candidate: Run, count: int, chosen: Choice) -> None:
        self._results_dir = results_folder.results_dir
        self._count = count
        self._run_ids: dict[Pair, list[str]] = {}
        self.expected = {}
        age = 0
        for run in reversed(results_folder.history.runs):
            if (run["started"], run["run_id"]) < (candidate.started, candidate.run_id):
                digests = [item for item in run["results"] if chosen((item["host"], item["job"]), item["job_name"])]
                self._note(run["run_id"], digests, age)
                age += bool(digests)

    def _note(self, run_id: str, digests: list[Json], age: int) -> None:
        for digest in digests:
            pair = digest["host"], digest["job"]
            if age < _REMEMBERED_RUNS:
                self.expected.setdefault(pair, Expected(digest["job_name"], run_id, recent=age == 0))
            if digest["good_repeats"]:
                self._run_ids.setdefault(pair, []).append(run_id)

    def of(self, pair: Pair) -> Baseline:
        results: dict[str, JobResults] = {}
        for run_id in self._run_ids.get(pair, []):
            results = _baseline(run_id, read_result(self._results_dir / run_id, pair)).results | results
            if len(results) == self._count:
                break
        return Baseline(results)


def _baseline(run_id: str, result: JobResults | None) -> Baseline:
    return Baseline({run_id: result} if result and result.good else {})
