"""Writes results with chosen figures, as `profile` leaves them, and judges them without Ansible."""

import json

from ansible_collections.boardlab.nsight.plugins.plugin_utils._results.archive import open_archive
from ansible_collections.boardlab.nsight.plugins.plugin_utils._results.judging import Accepting, Comparing
from ansible_collections.boardlab.nsight.plugins.plugin_utils._results.record import Run
from ansible_collections.boardlab.nsight.plugins.plugin_utils._results.runs import open_run, result_folder
from ansible_collections.boardlab.nsight.plugins.plugin_utils._settings.results import AcceptSettings, CompareSettings


def row(name, each_ms, count=100):
    each_ns = round(each_ms * 1e6)
    stats = dict.fromkeys(("median_ns", "mean_ns", "min_ns", "max_ns"), each_ns)
    return {"name": name, "count": count, "total_ns": each_ns * count, "stddev_ns": 0, **stats}


def infer(*each_ms):
    """For each time, the summary of a repeat in which the range `infer` took that long."""
    return [{"nvtx": [row("infer", time)]} for time in each_ms]


def write_result(results_dir, run_id, summaries, host="orin", job="demo", first=1, **manifest):
    """One repeat for each summary. Returns what a board's outcome would list under `results`."""
    listed = []
    for number, summary in enumerate(summaries, first):
        folder = result_folder(results_dir, run_id, host, job, number)
        folder.mkdir()
        content = {
            "format": 1,
            "status": "ok",
            "findings": [],
            "tool": {"name": "nsys", "version": "2024.5.4"},
            "board": {"model": "Made-up board"},
            "command": ["./app"],
            "files": {"report.nsys-rep": "0" * 64},
            "job_name": job,
            "duration_s": 2.0,
            "viewer": "2024.5.4",
            "conditions": {"power_mode": "MAXN", "clocks_locked": True},
            **manifest,
        }
        (folder / "manifest.json").write_text(json.dumps(content))
        (folder / "report.nsys-rep").write_bytes(b"not a real report")
        if summary is not None:
            (folder / "summary.json").write_text(json.dumps({"format": 1, **summary}))
        listed.append({"run_id": run_id, "job": job, "repeat": number, "status": content["status"]})
    return listed


def record(results_dir, run_id, keep=0, hosts=None):
    """Do for a run what the end of `profile` does, and return the warnings."""
    with open_archive(results_dir, filling=[run_id]) as archive:
        run = Run.read(results_dir / run_id)
        run.hosts.update(hosts or {})
        archive.record(run)
        archive.drop_old_reports(keep)
        archive.publish()
    return archive.history.warnings


def add_run(results_dir, run_id, summaries, hosts=("orin",), keep=0, **manifest):
    open_run(results_dir, run_id, {})
    for host in hosts:
        write_result(results_dir, run_id, summaries, host, **manifest)
    return record(results_dir, run_id, keep)


class StandInBoards:
    def __init__(self, results, limit=None, gates=None, **variables):
        self.given = {f"nsight_{name}": value for name, value in {"results_dir": str(results), **variables}.items()}
        self.chosen = lambda host: limit is None or host in limit
        self.variables = lambda host: self.given
        self.gates = lambda host: gates or {}


def compare_all(results, **options):
    boards = StandInBoards(results, **options)
    with open_archive(results) as archive:
        entries = Comparing(archive, boards, CompareSettings(boards.given)).compare()
        archive.publish()
    return entries


def compare(results, **options):
    (entry,) = compare_all(results, **options)
    return entry


def accept(results, **options):
    boards = StandInBoards(results, **options)
    with open_archive(results) as archive:
        accepting = Accepting(archive, boards, AcceptSettings(boards.given))
        accepting.withdraw() if options.get("withdraw") else accepting.accept()
    return accepting
