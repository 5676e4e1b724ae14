# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judges or accepts a whole run, for the boards and jobs that the user chose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any, Protocol

from ...module_utils._records.finding import Finding, Refusal, bad_input, errors, finding
from .._config.gates import Gate, read_gates
from .._config.matrix import expand
from .._config.results import AcceptSettings, CompareSettings
from .._runs.accepted import acceptance, read_accepted, write_accepted
from .._runs.comparison import Comparison, new_comparison
from .._runs.layout import parse_time
from .._runs.result import JobResults, Pair
from .._runs.results_folder import ResultsFolder
from .._runs.run import WHOLE_BOARD, Run
from .._runs.secrets import secrets_of
from .._runs.wording import natural, when
from .baselines import Baselines, Expected, choose_baselines
from .change_points import change_point_findings, change_points
from .verdicts import compare_result, failure_of
from .versus import compare_versus

_CLOCK_SLACK = timedelta(minutes=5)
_FAILING = ("regressed", "over_budget", "failed")


class Boards(Protocol):
    """What the inventory and the command line say about the boards that results name."""

    def chosen(self, host: str) -> bool: ...

    def variables(self, host: str) -> Mapping[str, Any]: ...

    def gates(self, host: str) -> dict[str, object]:
        """The `gate` of each of the board's jobs as it was typed, by the job's name; None for a job without."""


class _Judging:
    def __init__(self, results_folder: ResultsFolder, boards: Boards, only: list[str]) -> None:
        self.results_folder = results_folder
        self.boards = boards
        self.only = only

    def chosen(self, pair: Pair, job_name: str) -> bool:
        wanted = not self.only or pair[1] in (*self.only, WHOLE_BOARD) or job_name in self.only
        return wanted and self.boards.chosen(pair[0])

    def chosen_results(self, run: Run) -> list[JobResults]:
        return [result for result in run.results if self.chosen(result.pair, result.job_name)]

    def nothing_chosen(self, run: Run, code: str) -> Refusal:
        held = ", ".join("/".join(result.pair) for result in run.results[:8]) or "none"
        message = f"Run {run.run_id} has no result for the chosen boards and jobs. Its first results: {held}."
        return Refusal(finding(code, message, remedy="Check nsight_candidate, nsight_hosts, nsight_only and --limit."))

    def check_only(self, names: set[str]) -> None:
        """A misspelt name would leave its job unjudged."""
        unknown = [name for name in self.only if name not in names]
        if unknown:
            raise bad_input(f"nsight_only names {unknown[0]!r}, which has no result.", "Check its spelling.")


class Comparing(_Judging):
    def __init__(self, results_folder: ResultsFolder, boards: Boards, settings: CompareSettings) -> None:
        super().__init__(results_folder, boards, settings.only)
        self.run = Run.read(results_folder.find(settings.candidate, "nsight_candidate"))
        self._baselines: dict[str, Baselines] = {}
        self._default_baseline = settings.baseline

    def compare(self) -> list[Comparison]:
        """Judge the run, and record the verdicts beside those that it has for other boards and jobs."""
        entries = [self._compare(result) for result in self.chosen_results(self.run)]
        entries += self._missing()
        self._note_age(entries)
        self._note_change_points(entries)
        if not entries:
            raise self.nothing_chosen(self.run, "nothing_compared")
        self.check_only({*(entry["job_name"] for entry in entries), *(entry["job"] for entry in entries)})
        entries.sort(key=lambda entry: natural((entry["host"], entry["job"])))
        judged = [entry for entry in entries if entry["verdict"] != "reference"]
        if not any(entry["checks"] or errors(entry["findings"]) for entry in judged):
            self._fail_for_nothing_compared(entries)
        others = {pair: old for pair, old in self.run.comparisons.items() if not self.chosen(pair, old["job_name"])}
        self.run.comparisons = others | {(entry["host"], entry["job"]): entry for entry in entries}
        self.results_folder.record(self.run)
        return entries

    def _note_age(self, entries: list[Comparison]) -> None:
        """Each job is as old as its newest repeat: a run may be joined long after it was opened."""
        now = datetime.now(timezone.utc)
        results = {result.pair: result for result in self.run.results}
        for entry in entries:
            limit, result = self._settings(entry["host"]).max_age, results.get((entry["host"], entry["job"]))
            if not (limit and result):
                continue
            times = map(parse_time, [self.run.started, *(repeat.manifest["finished"] for repeat in result.repeats)])
            newest = max((moment for moment in times if moment and moment <= now + _CLOCK_SLACK), default=None)
            if newest is None or (now - newest).total_seconds() > limit:
                made = when(newest or self.run.started)
                message = f"This result is from {made}, and nsight_max_age is {limit / 3600:.3g} h."
                entry["findings"].append(finding("run_too_old", message))
                entry["verdict"] = entry["verdict"] if entry["verdict"] in _FAILING else "incomparable"

    def _note_change_points(self, entries: list[Comparison]) -> None:
        if not self.results_folder.holds(self.run.folder):
            return
        history, accepted = self.results_folder.history.by_pair(), self.results_folder.accepted() or {}
        for entry in entries:
            pair, policy = (entry["host"], entry["job"]), self._settings(entry["host"]).change_points
            run_ids = [run["run_id"] for run, _ in history.get(pair, [])]
            if policy == "ignore" or self.run.run_id not in run_ids:
                continue
            series = history[pair][: run_ids.index(self.run.run_id) + 1]
            accepted_run = accepted.get(pair, {}).get("run_id", "")
            if accepted_run in run_ids[len(series) :]:
                accepted_run = self.run.run_id
            for figure in (figure for figure in series[-1][1]["figures"] if figure["gated"]):
                entry["change_points"] += change_points(series, figure, accepted_run)
            findings = change_point_findings(entry["change_points"], fails=policy == "fail")
            entry["findings"] += findings
            if errors(findings) and entry["verdict"] != "failed":
                entry["verdict"] = "regressed"

    def _fail_for_nothing_compared(self, entries: list[Comparison]) -> None:
        message = f"Nothing in run {self.run.run_id} has a baseline in {self._default_baseline!r}."
        for entry in entries:
            kept = [item for item in entry["findings"] if item["code"] != "no_baseline"]
            entry["findings"] = [finding("nothing_compared", message), *kept]

    def _settings(self, host: str) -> CompareSettings:
        return CompareSettings(self.boards.variables(host))

    def _baselines_named(self, typed: str) -> Baselines:
        if typed not in self._baselines:
            self._baselines[typed] = choose_baselines(self.results_folder, typed, self.run, self.chosen)
        return self._baselines[typed]

    def _compare(self, result: JobResults) -> Comparison:
        settings = self._settings(result.host)
        if result.manifest["versus"]:
            return compare_versus(self.run, result, self._gates(result), settings.threshold_percent)
        baseline = self._baselines_named(settings.baseline).of(result.pair)
        self.run.secrets.update(secrets_of(repeat for earlier in baseline.results.values() for repeat in earlier.good))
        strict = settings.incomparable == "fail"
        return compare_result(result, baseline, self._gates(result), settings.threshold_percent, strict)

    def _gates(self, result: JobResults) -> list[Gate]:
        """Today's gate if the job has one, so that a limit can change without profiling again."""
        name, matrix = f"{result.job_name}.gate", result.manifest["matrix"]
        typed = self.boards.gates(result.host).get(result.job_name)
        if typed is None:
            return read_gates(result.manifest["gate"], name)
        (point,) = expand({"gate": typed}, matrix, name, option_names=matrix)
        return read_gates(point.options["gate"], name)

    def _missing(self) -> Iterator[Comparison]:
        present = {result.pair for result in self.run.results}
        # Their values, such as commits, may be others in every run.
        self_contained = {(result.host, result.job_name) for result in self.run.results if result.manifest["versus"]}
        self._baselines_named(self._default_baseline)
        for typed, baselines in list(self._baselines.items()):
            for pair, expected in baselines.expected.items():
                absent = pair not in present and self.chosen(pair, expected.job_name)
                absent = absent and (pair[0], expected.job_name) not in self_contained
                if absent and self._settings(pair[0]).baseline == typed:
                    yield new_comparison(pair, expected.job_name, "missing", [self._absence(pair[0], expected)])
        for host in filter(self.boards.chosen, self.run.failed_hosts):
            cause = errors(self.run.hosts[host])[0]
            message = f"The board failed in this run. {cause['code']}: {cause['message']}"
            item = finding("result_missing", message, severity=self._severity(host), remedy=cause["remedy"])
            yield new_comparison((host, WHOLE_BOARD), WHOLE_BOARD, "missing", [item])

    def _absence(self, host: str, expected: Expected) -> Finding:
        jobs = self.boards.gates(host)
        retired = bool(jobs) and expected.job_name not in jobs
        tolerated = host not in self.run.failed_hosts and "unreachable" in [
            item["code"] for item in self.run.hosts.get(host, [])
        ]
        severity = self._severity(host) if expected.recent and not retired and not tolerated else "warning"
        message = f"Run {expected.run_id} has this result, and run {self.run.run_id} has not."
        return finding("result_missing", message, severity=severity)

    def _severity(self, host: str) -> str:
        return "error" if self._settings(host).incomparable == "fail" else "warning"


class Accepting(_Judging):
    """After `accept` or `withdraw`: `lines` to print, `findings` that fail the play, and `changed`."""

    def __init__(self, results_folder: ResultsFolder, boards: Boards, settings: AcceptSettings) -> None:
        super().__init__(results_folder, boards, settings.only)
        self.settings = settings
        self.accepted = read_accepted(results_folder.results_dir)
        self.lines: list[str] = []
        self.findings: list[Finding] = []
        self.changed = False

    def accept(self) -> None:
        folder = self.results_folder.find(self.settings.candidate, "nsight_candidate")
        if not self.results_folder.holds(folder):
            remedy = "Copy the run's folder there, and accept it by its id."
            raise bad_input(
                f"{folder} cannot be accepted, since it is not in {self.results_folder.results_dir}.", remedy
            )
        run = Run.read(folder)
        results = self.chosen_results(run)
        if not results:
            raise self.nothing_chosen(run, "result_missing")
        self.check_only({*(result.job_name for result in results), *(result.job for result in results)})
        for result in results:
            self._accept(run.run_id, result)
        for host in filter(self.boards.chosen, run.failed_hosts):
            message = f"{host} failed in this run, so some of its baselines may be as they were."
            self.findings.append(finding("result_failed", message))
        self._save()

    def _accept(self, run_id: str, result: JobResults) -> None:
        name = " ".join(result.pair)
        if not result.ok:
            failure = failure_of(result)
            self.findings.append({**failure, "message": f"{name} was not accepted: {failure['message']}"})
            return
        old = self.accepted.get(result.pair, {})
        new = acceptance(run_id, result, self.settings.reason)
        same_results = all(old.get(key) == new[key] for key in ("run_id", "repeats"))
        if same_results and self.settings.reason in ("", old["reason"]):
            self.lines.append(f"{name}: {run_id} is the baseline already")
            return
        self.accepted[result.pair] = new
        self.changed = True
        replaced = f", in place of {old['run_id']}" if old and old["run_id"] != run_id else ""
        self.lines.append(f"{name}: accepted {run_id}{replaced}")

    def withdraw(self) -> None:
        for pair, entry in list(self.accepted.items()):
            if self.chosen(pair, entry["job_name"]):
                del self.accepted[pair]
                self.changed = True
                self.lines.append(f"{' '.join(pair)}: withdrew {entry['run_id']}")
        self.lines = self.lines or ["The chosen boards and jobs have no accepted baseline."]
        self._save()

    def _save(self) -> None:
        if self.changed and not self.results_folder.read_only:
            write_accepted(self.results_folder.results_dir, self.accepted)
