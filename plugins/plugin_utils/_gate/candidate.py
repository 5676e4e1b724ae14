# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Step 1: the run that is meant."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...module_utils._files import MANIFEST
from ...module_utils._records.finding import Finding, Refusal, finding
from .._runs.comparison import STEP_MEANT, failed_step
from .._runs.history import in_order
from .._runs.layout import LATEST, RECORD
from .._runs.records import Dates
from .._runs.result import read_repeat
from .._runs.results_folder import ResultsFolder
from .._runs.run import Run


def choose_candidate(
    results_folder: ResultsFolder, typed: str, made: Sequence[str] | None
) -> tuple[Run, list[Finding]]:
    """`made` holds the runs that the same command made, or is None if it tried to make none."""
    if typed.lower() != LATEST:
        return Run.read(results_folder.find(typed, "nsight_candidate")), []
    if made is not None and not made:
        remedy = "Mend what failed above. An earlier run is judged only if nsight_candidate names it."
        raise _refusal("run_not_found", "This command made no run.", remedy)
    runs = in_order([*results_folder.history.runs, *map(_dates, results_folder.opened)], "written")
    runs = [run for run in runs if made is None or run["run_id"] in made]
    ordinary = [place for place, run in enumerate(runs) if not run["experiment"]]
    place = ordinary[-1] if ordinary else len(runs) - 1
    run = Run.read(results_folder.results_dir / runs[place]["run_id"]) if runs else None
    for folder in results_folder.history.unreadable:
        if folder.name in made if made else not (run and _made_at(folder) < _made_at(run.folder)):
            remedy = f"Delete its {RECORD}, which is then rebuilt, or name another run in nsight_candidate."
            raise _refusal("run_unfinished", f"The newest run, {folder.name}, cannot be read.", remedy)
    if run is None:
        raise results_folder.holds_no_run()
    if not (run.results or run.hosts):
        raise _refusal("run_unfinished", f"The newest run, {run.run_id}, was started and has no result.")
    skipped = ", ".join(entry["run_id"] for entry in runs[:place:-1][:3])
    return run, [finding("experiment_skipped", f"Newer experiments were skipped: {skipped}.")] if skipped else []


def _refusal(code: str, message: str, remedy: str | None = None) -> Refusal:
    return Refusal(finding(code, f"{message} {failed_step(STEP_MEANT)}", remedy=remedy))


def _dates(run: Run) -> Dates:
    return Dates(
        run_id=run.run_id, started=run.started, joined=run.joined, written=run.written, experiment=run.is_experiment
    )


def _made_at(folder: Path) -> tuple[bool, tuple[str, float]]:
    """By its manifests, for a run whose record may not say. One that has none counts as the newest."""
    paths = list(folder.glob(f"*/*/*/{MANIFEST}"))
    times = [(str(read_repeat(path.parent).manifest["started"] or ""), path.stat().st_mtime) for path in paths]
    return not paths, max(times, default=("", 0))
