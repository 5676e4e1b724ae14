# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings every page and export up to date with the runs that were recorded."""

from __future__ import annotations

from .._runs.results_folder import ResultsFolder
from .exports import write_junit, write_table
from .markdown import write_markdown
from .metrics import write_metrics
from .pages import write_index_page, write_run_page


def publish(results_folder: ResultsFolder) -> None:
    if results_folder.read_only:
        return
    history = results_folder.history
    series, accepted = history.by_pair(), results_folder.accepted() or {}
    for run in results_folder.recorded.values():
        is_held = results_folder.holds(run.folder)
        write_run_page(run, series if is_held else {}, accepted, indexed=is_held)
        write_junit(run)
        write_table(run)
        write_markdown(run)
        write_metrics(run)
    if history.runs:
        results_folder.save_history()
        write_index_page(history, accepted)
