# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says when a stored figure cannot be true, or is not complete."""

from __future__ import annotations

import re

from ...module_utils._records.units import is_time
from ...module_utils._runner.outputs.figures import misread_before
from ...module_utils._secrets.named import MASK
from .._config.gates import CALL_STATS, GPU_FIGURES
from .._runs.result import Repeat
from .._runs.wording import amount
from .measures import OWN, ROW_WORDS, Measure
from .rows import rows_by_name
from .work import ForEachCall, Sum

# The profiler's clock starts and stops a little apart from the runner's.
_SLACK_NS = 2e9
_INTERVALS = ("interval_median_ns", "interval_max_ns")
_MOVED_BY_ONE_CALL = ("min_ns", "max_ns", "interval_max_ns")
_CALLS_FOR_A_MEDIAN = 3
_SPANS = {"capture": "the capture alone", "all": "the profiler's start and import too"}


def is_of_an_earlier_release(repeat: Repeat) -> bool:
    return repeat.manifest["method"] is None


def impossible(measure: Measure, repeat: Repeat) -> str:
    """Why, or nothing. Threads run side by side, so only a single call must fit into the capture."""
    if isinstance(measure, ForEachCall):
        return impossible(measure.time, repeat)
    if isinstance(measure, Sum):
        rows = (Measure(measure.subject, name, measure.stat) for name in measure.names)
        return next(filter(None, (impossible(row, repeat) for row in rows)), "")
    value, duration_s = measure.of(repeat), repeat.manifest["duration_s"]
    if value is not None and value < 0 and (measure.subject != OWN or is_time(measure.unit)):
        return f"it is {amount(value, measure.unit)}"
    if value is None or measure.unit != "ns" or measure.subject not in ROW_WORDS:
        return ""
    # nsys lets an OS call that blocks end after the capture.
    duration_s = None if measure.subject == "osrt" else duration_s
    times = [value] if measure.stat in (*CALL_STATS, *_INTERVALS) else []
    # One wrong call spoils every figure of its row but the medians.
    if measure.stat not in ("median_ns", *_INTERVALS):
        times += [measure.row_in(repeat).get(stat) or 0 for stat in ("min_ns", "max_ns")]
    if min(times, default=0) < 0:
        return f"it holds a time of {amount(min(times), 'ns')}"
    if duration_s is not None and max(times, default=0) > duration_s * 1e9 + _SLACK_NS:
        return f"it holds a time of {amount(max(times), 'ns')}, in a capture of {amount(duration_s * 1e9, 'ns')}"
    return ""


def misread(measure: Measure, repeat: Repeat, pattern: str) -> str:
    """Why an earlier release may have stored this figure wrongly, or nothing. `pattern` is that of a job's own."""
    if not is_of_an_earlier_release(repeat):
        return ""
    if measure.subject == "nvtx" and repeat.manifest["stopped"] and (row := measure.row_in(repeat)):
        is_touched = measure.stat in _MOVED_BY_ONE_CALL or row["count"] < _CALLS_FOR_A_MEDIAN
        return "a call that the capture cut off was taken as whole" if is_touched else ""
    if not (measure.subject == OWN and pattern):
        return ""
    if repeat.findings("output_shortened"):
        return "it was read from a shortened log"
    logs = (path.read_text("utf-8", "replace") for path in repeat.folder.glob("*.log"))
    is_wrong = any(misread_before(pattern, text, measure.unit_in(repeat), measure.name) for text in logs)
    return "the number was not read whole, with its unit" if is_wrong else ""


def masked_rows(repeat: Repeat, table: str) -> list[re.Pattern[str]]:
    """Earlier releases stored a name with its secret masked. Each pattern fits that name, and the true one."""
    names = rows_by_name(repeat.summary, table) if is_of_an_earlier_release(repeat) else ()
    return [re.compile(".+?".join(map(re.escape, name.split(MASK))), re.DOTALL) for name in names if MASK in name]


def was_cut_off(measure: Measure, repeat: Repeat) -> bool:
    """Whether all of its row's calls were open as the capture ended. Earlier releases took such a call as whole."""
    return measure.row_in(repeat).get("count") == 0


def grows_with_the_capture(measure: Measure) -> bool:
    if measure.subject in ROW_WORDS:
        return isinstance(measure, Sum) or not (measure.stat in (*CALL_STATS, *_INTERVALS) or measure.unit == "%")
    return measure.subject in (*GPU_FIGURES, "wall_time", "energy") or measure.stat in ("count", "total_ns")


def lacks_lost_events(measure: Measure, repeat: Repeat) -> bool:
    """The calls that are left still have their true times. Samples are lost apart from all else."""
    losses = {"Sampling events" in item["evidence"] for item in repeat.findings("events_lost")}
    if measure.subject == "functions":
        return bool(losses) and measure.unit != "%"
    from_the_report = measure.subject in (*ROW_WORDS, *GPU_FIGURES)
    return False in losses and from_the_report and (grows_with_the_capture(measure) or measure.stat in _INTERVALS)


def left_out_warmup(repeat: Repeat) -> bool | None:
    """For results that do not record their job's warmup. None if they have no range to tell by."""
    rows = rows_by_name(repeat.summary, "nvtx").values()
    return any("warmup_calls" in row for row in rows) if rows else None


def telemetry_span(repeat: Repeat) -> str:
    """Telemetry that does not say what it covers is from a release that knew no window."""
    span = str(repeat.summary.telemetry.get("covers", "all")) if repeat.summary.telemetry else ""
    return _SPANS.get(span, span)
