# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How busy the GPU was, what it waited for, what bounds the steady part of the run, and how its copies went."""

from __future__ import annotations

import heapq
from typing import NamedTuple, cast

from ..durations import rate
from ..parts import Advice, Gap, Steady
from .analysis import Analysis
from .events import name_of
from .operations import COPY_NAME, DOWNLOAD, FILL_NAME, GRAPH, KERNEL, ON_DEVICE, UPLOAD

_LONG_GAP_NS = 1000000
# A launch takes some tens of microseconds on a board. A longer gap has other work of the host in it.
_LAUNCH_GAP_NS = 100000
_GAPS_LISTED = 5
# With no part this large, nothing bounds the run alone.
_BOUNDING_SHARE = 0.4
_PARTS = {KERNEL: "compute", GRAPH: "compute", ON_DEVICE: "compute", UPLOAD: "upload", DOWNLOAD: "download"}


class _Idle(NamedTuple):
    duration_ns: int
    start_ns: int
    # The one that launched the work which ends the gap. It is 0 where the report lacks that call.
    thread: int


class _Stretch:
    """The time between two moments, as operations in the order of their starts fill it."""

    def __init__(self, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self.parts = dict.fromkeys(("compute", "upload", "download", "host", "launch"), 0)
        self.longest: list[_Idle] = []

    def add_gap(self, start: int, duration: int, thread: int) -> None:
        self.parts["launch" if duration < _LAUNCH_GAP_NS else "host"] += duration
        if len(self.longest) < _GAPS_LISTED:
            heapq.heappush(self.longest, _Idle(duration, start, thread))
        elif duration > self.longest[0].duration_ns:
            heapq.heapreplace(self.longest, _Idle(duration, start, thread))

    def figures(self) -> Steady:
        window, parts = self.stop - self.start, {f"{part}_ns": time for part, time in self.parts.items()}
        busy_ns = window - parts["host_ns"] - parts["launch_ns"]
        return cast(Steady, {"start_ns": self.start, "window_ns": window, "busy_ns": busy_ns, **parts})

    def bound(self) -> str | None:
        largest = max(self.parts, key=self.parts.__getitem__)
        return largest if self.parts[largest] > _BOUNDING_SHARE * (self.stop - self.start) else None


def analyse_gpu(analysis: Analysis) -> None:
    export, summary = analysis.export, analysis.summary
    first, last = export.rows("SELECT min(start), max(stop) FROM operations").fetchone()
    if first is None:
        return
    begins = max(analysis.steady[0], first) if analysis.steady else last
    begins = export.value("SELECT min(start) FROM operations WHERE start >= ?", begins) or last
    loading, steady = _Stretch(first, begins), _Stretch(begins, last)
    before_call, in_call, queued, long_gaps = _sweep(analysis, loading, steady)
    on_gpu = summary.total_ns("kernels") + summary.total_ns("graphs")
    # Loading has the longest gaps, which would hide those that come again and again.
    longest = sorted(steady.longest, reverse=True) + sorted(loading.longest, reverse=True)[:2]
    summary.gpu = {
        "window_ns": last - first,
        "busy_ns": loading.figures()["busy_ns"] + steady.figures()["busy_ns"],
        "bound": steady.bound() if begins < last else None,
        "steady": steady.figures() if begins < last else None,
        "before_call_ns": before_call,
        "in_call_ns": in_call,
        "queued_ns": queued,
        "gaps_over_1ms": long_gaps,
        "gaps": _describe(analysis, longest, begins if begins < last else first),
        "layer_share": round(analysis.explained_ns / on_gpu, 4) if summary.layers and on_gpu else None,
    }


def _sweep(analysis: Analysis, loading: _Stretch, steady: _Stretch) -> tuple[int, int, int, int]:
    """Splits each gap by the call that launched the operation which ends it."""
    before_call = in_call = queued = long_gaps = 0
    busy_until, steady_start = loading.start, steady.start
    ends = dict.fromkeys(_PARTS.values(), busy_until)
    curves = {part: analysis.overview.curve(part) for part in ends}
    query = "SELECT start, stop, kind, thread, call_start, call_stop FROM operations ORDER BY start"
    for start, stop, kind, thread, call_start, call_stop in analysis.export.rows(query):
        if start > busy_until:
            (steady if start > steady_start else loading).add_gap(busy_until, start - busy_until, thread or 0)
            long_gaps += start - busy_until > _LONG_GAP_NS
            if thread is not None and call_stop <= busy_until:
                queued += start - busy_until
            elif thread is not None:
                called, returned = min(max(call_start, busy_until), start), min(max(call_stop, busy_until), start)
                before_call += called - busy_until
                in_call += returned - called
                queued += start - returned
        if stop > busy_until:
            busy_until = stop
        part = _PARTS[kind]
        if stop > ends[part]:
            fresh = max(start, ends[part])
            (steady if start >= steady_start else loading).parts[part] += stop - fresh
            curves[part].add(fresh, stop)
            ends[part] = stop
    return before_call, in_call, queued, long_gaps


def _describe(analysis: Analysis, gaps: list[_Idle], loaded: int) -> list[Gap]:
    """Names that thread's innermost range, and its CUDA or OS call, where one covers half of a gap."""
    # An OS call within a CUDA call is CUDA's own business.
    ranges, calls = (
        _covering(analysis, "nvtx", gaps),
        _covering(analysis, "osrt", gaps) | _covering(analysis, "cuda_api", gaps),
    )
    return [
        Gap(
            start_ns=gap.start_ns,
            duration_ns=gap.duration_ns,
            range=ranges.get(gap),
            call=calls.get(gap),
            loading=gap.start_ns < loaded,
        )
        for gap in gaps
    ]


def _covering(analysis: Analysis, table: str, gaps: list[_Idle]) -> dict[_Idle, str]:
    if not (gaps and table in analysis.queries):
        return {}
    by_thread: dict[tuple[int, str], list[_Idle]] = {}
    for gap in gaps:
        by_thread.setdefault((gap.thread >> 24 & 0xFFFFFF, f"thread {gap.thread & 0xFFFFFF}"), []).append(gap)
    query = f"SELECT name, start, stop, process, lane FROM ({analysis.spans(table)}) WHERE 2 * (stop - start) >= ?"
    query += " AND start < ? AND stop > ? ORDER BY stop - start DESC"
    ends = max(gap.start_ns + gap.duration_ns for gap in gaps), min(gap.start_ns for gap in gaps)
    names = {}
    for name, start, stop, process, lane in analysis.export.rows(query, min(gaps).duration_ns, *ends):
        for gap in by_thread.get((process, lane), ()):
            if 2 * (min(stop, gap.start_ns + gap.duration_ns) - max(start, gap.start_ns)) >= gap.duration_ns:
                names[gap] = name
    return {gap: name_of(analysis.export, name) for gap, name in names.items()}


_COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
_FILLS = "CUPTI_ACTIVITY_KIND_MEMSET"
_PAGEABLE = "(srcKind = 0 OR dstKind = 0)"
_ASYNC = "call.value GLOB 'cu*Memcpy*Async*'"
# CUDA returns at once from an upload of up to 64 KiB.
_BLOCKS = f"call.value GLOB 'cu*Memcpy*' AND NOT {_ASYNC} AND NOT (kind = {UPLOAD} AND bytes <= 65536)"
_ADVICE = {"pageable_copies": f"{_ASYNC} AND {_PAGEABLE}", "blocking_copies": _BLOCKS}
_TALLY = f"""
SELECT count(*), sum(copy.end - copy.start), sum((copy.end - copy.start) * (copy.start >= ?)), sum(bytes)
FROM operations CROSS JOIN {_COPIES} AS copy ON copy.rowid = source_row
CROSS JOIN StringIds AS call ON call.id = call_name WHERE kind IN ({UPLOAD}, {DOWNLOAD}) AND {{}}
"""


def analyse_copies(analysis: Analysis) -> None:
    export = analysis.export
    rows = {row["name"]: row for row in analysis.summary.tables["memcpy"]}
    for table, name in ((_COPIES, COPY_NAME), (_FILLS, FILL_NAME)):
        if export.column(table, "bytes") != "NULL":
            for kind, size in export.rows(f"SELECT {name}, sum(bytes) FROM {table} GROUP BY 1"):
                rows[kind].update({"bytes": size, "bytes_per_s": rate(size, rows[kind]["total_ns"])})
    if export.column(_COPIES, "srcKind") == "NULL":
        return
    for name, condition in _ADVICE.items():
        steady_start = analysis.steady[0] if analysis.steady else 0
        count, total, steady, size = export.rows(_TALLY.format(condition), steady_start).fetchone()
        if count:
            analysis.summary.advice.append(Advice(name=name, count=count, total_ns=total, steady_ns=steady, bytes=size))
