# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the steps that analyse an export share. They all find the table temp.operations."""

from typing import Any, Dict, List, Optional, Tuple

from .._records.summary import Summary
from .export import Export
from .open_ranges import CaptureEnd
from .operations import join_operations
from .overview import Overview
from .sampled import SampledMetrics
from .tables.nvtx import WITH_OPEN_CALLS


class Analysis:
    def __init__(self, export: Export, summary: Summary, folder: Optional[str], end: CaptureEnd) -> None:
        join_operations(export)
        self.export = export
        self.summary = summary
        self.end = end
        # Where a step may leave a file.
        self.folder = folder
        # For each timing table with events, the query for them.
        self.queries: Dict[str, str] = {}
        # Each process's own rows, by process id and table.
        self.by_process: Dict[int, Dict[str, List[Any]]] = {}
        # When the repeated work begins and ends, if there is any.
        self.steady: Optional[Tuple[int, int]] = None
        self.sampled: Optional[SampledMetrics] = None
        # The time of the kernels that lie in a TensorRT layer.
        self.explained_ns = 0
        self.overview = Overview(export)

    def spans(self, table: str) -> str:
        """The query for a table's events, with those that the capture cut off."""
        return WITH_OPEN_CALLS if table == "nvtx" else self.queries[table]

    def rows_of(self, process: int, table: str) -> List[Any]:
        return self.by_process.setdefault(process, {}).setdefault(table, [])
