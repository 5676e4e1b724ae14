# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the host was doing while the GPU waited."""

from typing import Any, Dict, Iterable, List, NamedTuple, Tuple

from .._typing import Json
from .analysis import Analysis
from .events import name_of


class Gap(NamedTuple):
    duration_ns: int
    start_ns: int
    # The one that launched the work which ends the gap. It is 0 where the report lacks that call.
    thread: int


def describe_gaps(analysis: Analysis, gaps: List[Gap]) -> List[Json]:
    """Names that thread's innermost range, and its CUDA or OS call, where one covers half of a gap."""
    described: List[Json] = [
        {"start_ns": gap.start_ns, "duration_ns": gap.duration_ns, "range": None, "call": None} for gap in gaps
    ]
    shortest = min((gap.duration_ns for gap in gaps), default=0)
    # An OS call within a CUDA call is CUDA's own business.
    for field, table in (("range", "nvtx"), ("call", "osrt"), ("call", "cuda_api")):
        if table in analysis.queries and gaps:
            query = "SELECT name, start, stop, process, lane FROM ({}) WHERE 2 * (stop - start) >= ?"
            query += " AND start < ? AND stop > ? ORDER BY stop - start DESC"
            ends = max(gap.start_ns + gap.duration_ns for gap in gaps), min(gap.start_ns for gap in gaps)
            events = analysis.export.rows(query.format(analysis.spans(table)), shortest, *ends)
            for index, name in _covering(gaps, events).items():
                described[index][field] = name_of(analysis.export, name)
    return described


def _covering(gaps: List[Gap], longest_first: Iterable[Tuple[Any, int, int, int, str]]) -> Dict[int, Any]:
    by_thread: Dict[Tuple[int, str], List[Tuple[int, Gap]]] = {}
    for index, gap in enumerate(gaps):
        thread = (gap.thread >> 24 & 0xFFFFFF, "thread {}".format(gap.thread & 0xFFFFFF))
        by_thread.setdefault(thread, []).append((index, gap))
    names = {}
    for name, start, stop, process, lane in longest_first:
        for index, (duration, begin, _) in by_thread.get((process, lane), ()):
            if 2 * (min(stop, begin + duration) - max(start, begin)) >= duration:
                names[index] = name
    return names
