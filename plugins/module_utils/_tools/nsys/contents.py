# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Everything that is read from one export."""

import os
from typing import List, NamedTuple, Optional, Set, Tuple

from ..._analysis.diagnose import diagnose
from ..._analysis.events import event_query, timings
from ..._analysis.export import open_export
from ..._analysis.metrics import read_metrics
from ..._analysis.tables.registry import METRIC_TABLES, TABLES, TIMING_TABLES
from ..._analysis.timeline import write_timeline
from ..._records.finding import Finding, as_warnings
from ..._records.summary import Summary
from .expectations import DECIDED_BY_TABLES, missing

TIMELINE = "timeline.json"


class Contents(NamedTuple):
    exporter_version: Optional[str]
    summary: Summary
    # The expectations that the export meets.
    holds: Set[str]
    diagnostics: List[str]
    has_events: bool
    span: Optional[Tuple[float, float]]

    def remarks(self) -> List[Finding]:
        """Warnings for a reader who does not know what the capture was meant to hold."""
        found = [item for item in diagnose("\n".join(self.diagnostics)) if item["code"] not in DECIDED_BY_TABLES]
        return as_warnings(found if "cuda" in self.holds else [*found, missing("cuda", self.diagnostics)])


def read_export(path: str, folder: Optional[str] = None, warmup: int = 0) -> Contents:
    """Into `folder` go the timeline and the stacks."""
    summary = Summary(TABLES)
    with open_export(path) as export:
        counted = {}
        for name, table in TIMING_TABLES.items():
            query = event_query(export, table)
            if query:
                summary.timings[name], omitted = timings(export, query)
                if omitted:
                    summary.omitted[name] = omitted
                counted[name] = (query, summary.count(name))
        metrics = {name: read_metrics(export, table) for name, table in METRIC_TABLES.items()}
        summary.metrics = {name: [metric.row() for metric in found] for name, found in metrics.items()}
        if folder:
            write_timeline(
                os.path.join(folder, TIMELINE),
                export,
                counted,
                [metric for found in metrics.values() for metric in found],
            )
        holds = {table.satisfies for name, table in TIMING_TABLES.items() if table.satisfies and summary.timings[name]}
        holds |= {name for name in metrics if metrics[name]}
        if export.has_cpu_samples():
            holds.add("cpu_samples")
        has_events = bool(holds or any(count for _, count in counted.values())) or export.has_nvtx_marks()
        return Contents(export.exporter_version(), summary, holds, export.diagnostics(), has_events, export.span())
