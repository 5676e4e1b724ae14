# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Everything that is read from one export."""

from typing import List, NamedTuple, Optional, Set

from ..._findings.model import Finding, as_warnings
from ..._reports.diagnose import diagnose
from ..._reports.summary import empty_summary
from ..._typing import Json
from .events import event_queries, timings
from .expectations import DECIDED_BY_TABLES, missing
from .export import open_export
from .metrics import gpu_metrics, soc_metrics
from .timeline import write_timeline


class Contents(NamedTuple):
    exporter_version: Optional[str]
    summary: Json
    # The expectations that the export meets.
    holds: Set[str]
    diagnostics: List[str]

    def remarks(self) -> List[Finding]:
        """Warnings for a reader who does not know what the capture was meant to hold."""
        found = [item for item in diagnose("\n".join(self.diagnostics)) if item["code"] not in DECIDED_BY_TABLES]
        return as_warnings(found if "cuda" in self.holds else [*found, missing("cuda", self.diagnostics)])


def read_export(path: str, timeline_path: Optional[str] = None) -> Contents:
    summary = empty_summary()
    with open_export(path) as export:
        counted = {}
        for table, query in event_queries(export).items():
            found = timings(export, query)
            summary[table] = found.rows
            counted[table] = (query, found.events())
            if found.omitted:
                summary["omitted"][table] = found.omitted
        metrics = {"gpu_metrics": gpu_metrics(export), "soc_metrics": soc_metrics(export)}
        summary.update((table, [metric.row() for metric in found]) for table, found in metrics.items())
        if timeline_path:
            write_timeline(timeline_path, export, counted, metrics["gpu_metrics"] + metrics["soc_metrics"])
        holds = {table for table in ("nvtx", "osrt", *metrics) if summary[table]}
        # API calls alone are not GPU work: a program that finds no GPU makes them too.
        if summary["kernels"] or summary["graphs"] or summary["memcpy"]:
            holds.add("cuda")
        if export.has_cpu_samples():
            holds.add("cpu_samples")
        return Contents(export.exporter_version(), summary, holds, export.diagnostics())
