# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One repeat's result, from its empty folder to its manifest."""

import contextlib
import os
import shutil
from typing import Dict, List

from .._board.telemetry_csv import TELEMETRY_FILE, summarise_telemetry
from .._records.figure import described
from .._records.finding import Finding, errors, explain
from .._records.job import NO_PROFILER
from .._records.manifest import Manifest, ReadOptions, Unfinished
from .._spool.folders import make_folder, names_like, tree_bytes
from .._spool.recorder import BatchRecorder
from .._tools.registry import reader_of
from .preflight import Prepared
from .supervision import Ending, finishing_limit


class Repeat:
    def __init__(self, recorder: BatchRecorder, prepared: Prepared) -> None:
        self._recorder = recorder
        self._prepared = prepared
        self._job = prepared.plan.job
        self.folder = recorder.next_folder(self._job)
        self.output_log = os.path.join(self.folder, "output.log")
        self.manifest = recorder.next_manifest(self._job)
        self.manifest["command"] = prepared.plan.workload
        self.findings = list(prepared.findings)
        # The definitions of the job's figures as they hold for this repeat, and the values that were found.
        self.figures = dict(self._job["figures"])
        self.values: Dict[str, float] = {}

    def note_ending(self, ending: Ending) -> None:
        self.manifest["exit_status"], self.manifest["duration_s"] = ending.exit_status, ending.duration_s
        self.manifest["stopped"], self.manifest["peak_memory_bytes"] = ending.stopped, ending.peak_memory_bytes
        self.findings += ending.findings

    def record_failure(self, causes: List[Finding]) -> None:
        self._recorder.add_result(self._job, self.manifest, self.findings + causes)

    def record(self) -> None:
        # Each range of a repeated capture has a report, which becomes a result of its own.
        for folder in [self.folder, *_separate_reports(self.folder)]:
            fresh = self._recorder.next_manifest(self._job)
            manifest: Manifest = {**self.manifest, "id": fresh["id"], "repeat": fresh["repeat"]}
            findings = list(self.findings)
            try:
                if manifest["duration_s"] is not None:
                    self._read_report(folder, findings, manifest)
            except Exception as error:
                findings += explain(error)
            self._recorder.add_result(self._job, manifest, findings)

    def _read_report(self, folder: str, findings: List[Finding], manifest: Manifest) -> None:
        """Verify and summarise here, or leave the controller what it needs to do so."""
        install, plan, _ = self._prepared
        reader = reader_of(install["tool"])
        options: ReadOptions = {
            "expect": plan.expect,
            "traced": plan.traced,
            "needs_data": "nvtx" in plan.traced and plan.job["expect"] is None and not errors(findings),
            "captures_range": plan.captures_range,
            "keep_export": self._job["keep_export"],
            "variables": sorted(self._job["env"]),
            "timeout": finishing_limit(20 * tree_bytes(folder)),
            "warmup": self._job["warmup"],
            "figures": self.figures,
            "values": self.values if folder == self.folder else {},
        }
        telemetry = summarise_telemetry(os.path.join(folder, TELEMETRY_FILE)) if self.figures else None
        manifest["figures"] = described(self.figures, bool(telemetry and telemetry["energy_j"] is not None))
        here = self._recorder.order["policy"]["process_on_board"] or install["tool"] == NO_PROFILER
        unfinished: Unfinished = {"request": options, "findings": list(findings), "tried": here}
        if here:
            findings += reader.finish(folder, install, options)
            manifest["viewer"] = reader.viewer_needed(folder)
        if not here or os.path.exists(os.path.join(folder, "report.qdstrm")):
            manifest["unfinished"] = unfinished


def _separate_reports(folder: str) -> List[str]:
    """Move report.N.EXT into the folders of the next repeats, and return those."""
    above, first = os.path.split(folder)
    further = set()
    for name in names_like(folder, r"report\.[0-9]+\.[\w-]+"):
        _, number, extension = name.split(".")
        repeat = int(first) + int(number) - 1
        further.add(repeat)
        target = make_folder(os.path.join(above, str(repeat)), 0o700)
        os.replace(os.path.join(folder, name), os.path.join(target, "report." + extension))
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(folder, TELEMETRY_FILE), os.path.join(target, TELEMETRY_FILE))
    return [os.path.join(above, str(repeat)) for repeat in sorted(further)]
