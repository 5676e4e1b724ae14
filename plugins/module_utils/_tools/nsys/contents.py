# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Everything that is read from one export."""

import os
from typing import List, NamedTuple, Optional, Set, Tuple

from ..._analysis.analysis import Analysis
from ..._analysis.events import event_query, timings, timings_by_process
from ..._analysis.export import open_export
from ..._analysis.metric_names import telling_first
from ..._analysis.metrics import read_metrics
from ..._analysis.open_ranges import CaptureEnd
from ..._analysis.steps import STEPS
from ..._analysis.tables.registry import METRIC_TABLES, TABLES, TIMING_TABLES
from ..._analysis.timeline import write_timeline
from ..._analysis.warmup import count_warmup, mark_warmup
from ..._diagnosis.diagnose import diagnose
from ..._records.finding import Finding, as_warnings
from ..._records.manifest import Stop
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
    # False if a warm-up was asked for, and no range has more calls than that.
    warmed_up: bool

    def remarks(self) -> List[Finding]:
        """Warnings for a reader who does not know what the capture was meant to hold."""
        found = [item for item in diagnose("\n".join(self.diagnostics)) if item["code"] not in DECIDED_BY_TABLES]
        return as_warnings(found if "cuda" in self.holds else [*found, missing("cuda", self.diagnostics)])


def read_export(
    path: str, folder: Optional[str] = None, warmup: int = 0, stop: Optional[Stop] = None, captures_range: bool = False
) -> Contents:
    """Into `folder` go the timeline and the stacks."""
    summary = Summary(TABLES)
    with open_export(path) as export:
        analysis = Analysis(export, summary, folder, CaptureEnd(export, stop, captures_range))
        queries = {name: event_query(export, table, analysis.end) for name, table in TIMING_TABLES.items()}
        analysis.queries = {name: query for name, query in queries.items() if query}
        warmed_up = not warmup or (bool(queries["nvtx"]) and mark_warmup(export, warmup))
        for name in analysis.queries:
            _read_timings(analysis, name)
        if warmup and warmed_up:
            count_warmup(export, summary.timings["nvtx"])
        counted = {name: (analysis.spans(name), _count_spans(analysis, name)) for name in analysis.queries}
        metrics = {name: read_metrics(export, table) for name, table in METRIC_TABLES.items()}
        summary.metrics = {name: telling_first([metric.row() for metric in found]) for name, found in metrics.items()}
        if folder:
            every_metric = [metric for found in metrics.values() for metric in found]
            write_timeline(os.path.join(folder, TIMELINE), export, counted, every_metric)
        for step in STEPS:
            step(analysis)
        summary.overview = analysis.overview.document()
        holds = {table.satisfies for name, table in TIMING_TABLES.items() if table.satisfies and summary.timings[name]}
        holds |= {name for name in metrics if metrics[name]}
        if export.has_cpu_samples():
            holds.add("cpu_samples")
        has_events = bool(holds or any(count for _, count in counted.values())) or export.has_nvtx_marks()
        version = export.exporter_version()
        return Contents(version, summary, holds, export.diagnostics(), has_events, export.span(), warmed_up)


def _count_spans(analysis: Analysis, table: str) -> int:
    cut_off = analysis.export.value("SELECT count(*) FROM temp.ranges WHERE is_open") if table == "nvtx" else 0
    return analysis.summary.count(table) + int(cut_off)


def _read_timings(analysis: Analysis, table: str) -> None:
    rows, omitted, process = timings(analysis.export, analysis.queries[table])
    analysis.summary.timings[table] = rows
    if omitted:
        analysis.summary.omitted[table] = omitted
    if process is not None:
        analysis.rows_of(process, table).extend(rows)
    elif rows:
        for process, row in timings_by_process(analysis.export, analysis.queries[table]):
            analysis.rows_of(process, table).append(row)
