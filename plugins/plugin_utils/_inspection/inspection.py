# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is known about one file that someone sent, and how it is told."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._analysis.formats import viewer_for
from ...module_utils._analysis.tables.registry import METRIC_TABLES, TIMING_TABLES
from ...module_utils._counting import counted
from ...module_utils._records.finding import Finding
from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .._runs.causes import Cause, cause_sentence, telling_causes
from .._runs.explanation import explain
from .._runs.wording import amount, short_name
from .._terminal import shown
from .limits import LOG_END_BYTES, size_in_words
from .texts.registry import FORMATS

RECORD = "inspection.json"
NO_DIFFERENCE = "No row differs, in the tables that both files have."
_CAUSES_TOLD = 7

_FORMAT_NAMES = {
    "nsys-rep": "Nsight Systems report",
    "qdrep": "Nsight Systems report",
    "qdstrm": "Nsight Systems raw stream",
    "sqlite": "Nsight Systems SQLite export",
    "ncu-rep": "Nsight Compute report",
    "log": "log",
    **{each.name: each.title for each in FORMATS},
}
_VIEWERS = {
    "nsys-rep": "Nsight Systems",
    "qdrep": "Nsight Systems",
    "qdstrm": "Nsight Systems",
    "ncu-rep": "Nsight Compute",
}

_LATENCY = (("gpu_median_ns", "ns", "{} on the GPU"), ("throughput_qps", "", "{} inferences a second"))


@dataclass
class Inspection:
    path: Path
    format: str | None = None
    version: str | None = None
    # None for text, which cannot show whether it is whole.
    complete: bool | None = None
    findings: list[Finding] = field(default_factory=list)
    summary: Summary | None = None
    # Where what was made from the file lies.
    folder: Path | None = None
    # The file that it was compared with, and what explains the difference.
    baseline: Inspection | None = None
    causes: list[Cause] = field(default_factory=list)

    @property
    def viewer(self) -> str | None:
        return viewer_for(self.version) if self.format in _VIEWERS else None

    def document(self) -> Json:
        return {
            "path": str(self.path),
            "kind": self.format,
            "version": self.version,
            "viewer": self.viewer,
            "complete": self.complete,
            "findings": self.findings,
            "folder": self.folder and str(self.folder),
            "causes": self.causes,
        }

    def headline(self) -> str:
        return f"{shown(self.path)}: {self.description()}"

    def description(self) -> str:
        parts = [_FORMAT_NAMES.get(self.format or "", "not readable")]
        if self.version:
            parts.append(f"written by {self.version}")
        if self.complete is not None:
            parts.append("whole" if self.complete else "NOT whole")
        if self.format == "log" and not self.findings:
            is_long = self.path.stat().st_size > 2 * LOG_END_BYTES
            ends = f" in its first and last {size_in_words(LOG_END_BYTES)}" if is_long else ""
            parts.append(f"with no known failure{ends}")
        return ", ".join(parts)

    def viewer_lines(self) -> list[str]:
        opens = "once converted, opens" if self.format == "qdstrm" else "opens"
        known = self.viewer and self.complete
        return [f"{opens} in {_VIEWERS[str(self.format)]} {self.viewer} or newer"] if known else []

    def details(self) -> list[str]:
        lines = self.viewer_lines()
        if self.summary:
            lines += _figures(self.summary)
            # Of other files, the lines above say as much.
            lines += explain(self.summary) if self.summary.gpu or self.summary.cpu else []
        if self.baseline:
            lines.append(f"against {shown(self.baseline.path)}:")
            sentences = [cause_sentence(cause) for cause in telling_causes(self.causes, _CAUSES_TOLD)]
            lines += [f"  {sentence}" for sentence in sentences or [NO_DIFFERENCE]]
        made = sorted(path.name for path in self.folder.iterdir() if path.name != RECORD) if self.folder else []
        if self.folder and made:
            lines.append(f"wrote {', '.join(made)} in {shown(self.folder)}")
        return lines


def _figures(summary: Summary) -> list[str]:
    lines = []
    for table, rows in summary.timings.items():
        if rows:
            events = counted(summary.count(table), TIMING_TABLES[table].event)
            first = f"{short_name(table, rows[0]['name'])} ({amount(rows[0]['total_ns'], 'ns')})"
            lines.append(f"{events} in {amount(summary.total_ns(table), 'ns')}, most of all {first}")
    for table, metrics in summary.metrics.items():
        if metrics:
            lines.append(counted(len(metrics), f"{METRIC_TABLES[table].device} metric"))
    if latency := summary.latency:
        parts = [f"{latency['source']} median latency {amount(latency['median_ns'], 'ns')}"]
        parts += [text.format(amount(latency[key], unit)) for key, unit, text in _LATENCY if latency.get(key)]
        lines.append(", ".join(parts))
    # A report may hold several engines, whose layers make no one inference.
    if (layers := summary.layers) and not summary.gpu:
        count = counted(len(layers) + summary.left_out("layers")["names"], "layer")
        first = f"{short_name('layers', layers[0]['name'])} ({amount(layers[0]['mean_ns'], 'ns')})"
        lines.append(f"{count} in {amount(summary.inference_ns(), 'ns')} for each inference, most of all {first}")
    if telemetry := summary.telemetry:
        lines.append(
            f"{counted(telemetry['samples'], 'sample')}, mean power {amount(telemetry['mean_power_mw'], 'mW')}, "
            f"peak {amount(telemetry['peak_power_mw'], 'mW')}, hottest {amount(telemetry['peak_temperature_c'], 'C')}"
        )
        if telemetry["duration_s"] is None:
            lines.append("its length and energy are unknown, since its times do not show them")
        else:
            energy = f", using {amount(telemetry['energy_j'], 'J')}" if telemetry["energy_j"] is not None else ""
            lines.append(f"over {amount(telemetry['duration_s'], 's')}{energy}")
    return lines
