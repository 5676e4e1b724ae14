# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Steps 2 and 5 for the boards and jobs that have no result in a run."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._records.finding import Finding, errors, finding
from .._runs.comparison import STEP_ACCOUNTED_FOR, STEP_WHOLE, Comparison, Verdict, new_comparison
from .._runs.result import JobResults, Pair
from .._runs.run import WHOLE_BOARD, Run
from .._runs.wording import labelled
from .baselines import Expected

_IF_RENAMED = "If the job was renamed or replaced, compare the two on the run's page, and run boardlab.nsight.accept."


def absent(run: Run, pair: Pair, expected: Expected, jobs: Collection[str], severity: str) -> Comparison:
    """`jobs` are those that the board has today, if that is known."""
    host, message = pair[0], f"Run {expected.run_id} has this result, and run {run.run_id} has not."
    severity = severity if expected.recent and not _was_tolerated(run, host) else "warning"
    heirs = [result.job for result in run.current if result.host == host and result.pair not in expected.known]
    if heirs:
        message += f" The job {heirs[0]} is new, and may be doing its work."
        item = finding("result_missing", message, severity=severity, remedy=_IF_RENAMED)
        return _entry(pair, expected.job_name, item, STEP_ACCOUNTED_FOR)
    retired = bool(jobs) and expected.job_name not in jobs
    item = finding("result_missing", message, severity="warning" if retired else severity)
    return _entry(pair, expected.job_name, item, STEP_WHOLE)


def not_arrived(run: Run, pair: Pair, severity: str) -> Comparison:
    awaited = run.awaited[pair]
    item = finding("run_unfinished", awaited.sentence, severity="warning" if _was_tolerated(run, pair[0]) else severity)
    return _entry(pair, awaited.job_name, item, STEP_WHOLE)


def stale(run: Run, result: JobResults) -> Comparison:
    message = f"This result is from an earlier play, with {labelled(run.stale_labels(result))}, and was not judged."
    return _entry(result.pair, result.job_name, finding("repeats_set_aside", message), STEP_WHOLE)


def failed_board(run: Run, host: str, severity: str) -> Comparison:
    cause = errors(run.hosts[host])[0]
    message = f"The board failed in this run. {cause['code']}: {cause['message']}"
    item = finding("result_missing", message, severity=severity, remedy=cause["remedy"])
    return _entry((host, WHOLE_BOARD), WHOLE_BOARD, item, STEP_WHOLE)


def _was_tolerated(run: Run, host: str) -> bool:
    return host not in run.failed_hosts and any(item["code"] == "unreachable" for item in run.hosts.get(host, []))


def _entry(pair: Pair, job_name: str, item: Finding, step: int) -> Comparison:
    comparison = new_comparison(pair, job_name, Verdict.MISSING, [item])
    comparison["step"] = step if errors([item]) else None
    return comparison
