# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings every page and export up to date with the runs that were recorded."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._files import locked, write_atomically, write_json
from .._runs.board_notes import entry_of, stored_hosts
from .._runs.layout import JUNIT, MARKDOWN, METRICS, TABLE, make_private, timestamp
from .._runs.results_folder import ResultsFolder
from .._task_result import TaskResult
from .exports.markdown import markdown_of
from .exports.metrics import metrics_of
from .exports.tables import csv_of, junit_of
from .html.pages import write_doctor_page, write_index_page, write_run_page

_EXPORTS = {JUNIT: junit_of, TABLE: csv_of, MARKDOWN: markdown_of, METRICS: metrics_of}


def publish(results_folder: ResultsFolder) -> None:
    if results_folder.read_only:
        return
    history = results_folder.history
    series, accepted = history.by_pair(), results_folder.accepted() or {}
    for run in results_folder.recorded.values():
        is_held = results_folder.holds(run.folder)
        write_run_page(run, series if is_held else {}, accepted, indexed=is_held)
        for name, text_of in _EXPORTS.items():
            write_atomically(str(run.folder / name), text_of(run).encode())
    if history.runs:
        results_folder.save_history()
        write_index_page(history, accepted)


def publish_doctor(results_dir: Path, results: dict[str, TaskResult]) -> Path:
    """Update these hosts in doctor.json, keep those that --limit or a slice left out, and give the page."""
    make_private(results_dir)
    path = str(results_dir / "doctor.json")
    with locked(str(results_dir)):
        hosts = stored_hosts(path)
        hosts |= {host: {**entry_of(result), "checked": timestamp()} for host, result in results.items()}
        write_json(path, {"hosts": hosts})
        return write_doctor_page(results_dir, {"hosts": hosts})
