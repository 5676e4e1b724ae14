"""Ranges that a capture cuts off, written as each real build writes them. integration/jobs has the real builds."""

import contextlib
import json
import sqlite3

import pytest

from tests.support.analysing import summary_of
from tests.support.made_up_capture import MS, Capture, thread_of
from tests.support.made_up_export import PID, THREAD, nvtx_range

PUSH_POP, START_END = 59, 60
CHILD = thread_of(PID + 1)
EPOCH_S = 1700000000
# The runner asks for the stop, and nsys takes its time.
STOP_MS, LENGTH_MS = 2000, 2300
# The clock at a capture's start: since the launch in older builds, and since the boot in 2026.1.
CLOCKS_MS = {"2020.4": 0, "2023.4": 200, "2023.4, a later window": 9000, "2026.1": 1587000, "2026.1, just booted": 170}


class CutCapture(Capture):
    """Stands in for a build of nsys. Times are in milliseconds."""

    def __init__(self, build, folder):
        super().__init__()
        self.build, self._folder = build, folder
        self._open = []

    def call(self, name, start, stop, **more):
        self.range(name, start * MS, stop * MS, **more)

    def loop(self, name, first, until, **more):
        for start in range(first, until, 20):
            self.call(name, start, start + 19, **more)

    def leave_open(self, name, start, kind=PUSH_POP, **more):
        self.range(name, start * MS, None, **more)
        self._open.append((self.tables["NVTX_EVENTS"].pop(), kind))

    def _close_as_nsys_does(self, clock, last_read):
        for (start, _, thread, _, domain, name, _), kind in self._open:
            ends = start, LENGTH_MS * MS
            if self.build.startswith("2026"):
                ends = (start + clock, last_read + clock) if kind == PUSH_POP else (start, LENGTH_MS * MS + clock)
            self.tables["NVTX_EVENTS"].append(nvtx_range(*ends, name, domain, kind, thread))

    def read(self, running=(PID,), timed=True, stop_ms=STOP_MS, **options):
        clock = CLOCKS_MS[self.build] * (MS + 1)
        # 2026.1 takes the end from the event that it happens to read last, which may be an early one.
        self._close_as_nsys_does(clock, self.tables["NVTX_EVENTS"][-1][1])
        if clock:
            self.tables["ANALYSIS_DETAILS"] = [(LENGTH_MS * MS, clock, clock + LENGTH_MS * MS)]
            uptime = clock if self.build.startswith("2026") else None
            self.tables["TARGET_INFO_SESSION_START_TIME"] = [(EPOCH_S * 10**9, uptime)]
        path = str(self.write(self._folder / "export"))
        if not clock:
            with contextlib.closing(sqlite3.connect(path)) as export:
                export.executescript("DROP TABLE META_DATA_EXPORT; CREATE TABLE ThreadNames (nameId, globalTid)")
        stop = {"unix_time": EPOCH_S + stop_ms / 1000, "seconds": stop_ms / 1000, "running": running, "timed": timed}
        self.summary = summary_of(path, str(self._folder), stop=stop if running else None, **options)
        return {row["name"]: row for row in self.summary.tables["nvtx"]}


@pytest.fixture(params=sorted(CLOCKS_MS))
def capture(request, tmp_path):
    return CutCapture(request.param, tmp_path)


def in_ms(row, *fields):
    return [None if row[field + "_ns"] is None else round(row[field + "_ns"] / MS) for field in fields]


def until_the_stop(capture, start):
    return STOP_MS - start - 250 * (capture.build == "2020.4")


@pytest.mark.parametrize("kind", [PUSH_POP, START_END])
def test_the_last_call_of_an_endless_loop_changes_nothing(capture, kind):
    capture.loop("frame", 10, 1990)
    capture.leave_open("frame", 1990, kind)
    frame = capture.read()["frame"]
    assert (frame["count"], frame["open_calls"]) == (99, 1)
    assert in_ms(frame, "total", "self", "min", "mean", "median", "p99", "max") == [99 * 19] * 2 + [19] * 5
    assert in_ms(frame, "interval_median", "interval_max") == [20, 20]


def test_a_stall_in_the_middle_is_the_longest_interval(capture):
    capture.loop("frame", 10, 510)
    capture.loop("frame", 1390, 1990)
    capture.leave_open("frame", 1990)
    assert in_ms(capture.read()["frame"], "max", "interval_max") == [19, 900]


@pytest.mark.parametrize("kind", [PUSH_POP, START_END])
@pytest.mark.parametrize("timed", [True, False])
def test_a_hang_counts_until_the_stop_and_only_for_the_maxima(capture, kind, timed):
    capture.loop("frame", 100, 1100)
    capture.leave_open("frame", 1100, kind)
    frame = capture.read(timed=timed)["frame"]
    assert in_ms(frame, "max", "interval_max", "open") == [until_the_stop(capture, 1100)] * 3
    assert in_ms(frame, "total", "mean", "p99", "interval_median") == [950, 19, 19, 20]


@pytest.mark.parametrize("timed", [True, False])
def test_a_stall_between_calls_counts_unless_the_load_has_ended(capture, timed):
    capture.loop("load part", 10, 70)
    capture.loop("frame", 100, 1100)
    rows = capture.read(timed=timed)
    assert rows["frame"]["count"] == 50
    assert in_ms(rows["frame"], "max", "interval_max") == [19, until_the_stop(capture, 1080) if timed else 20]
    assert rows["load part"]["loading"] and in_ms(rows["load part"], "interval_max") == [20]


@pytest.mark.parametrize("hangs", [True, False])
def test_a_child_hangs_only_if_it_still_runs(capture, hangs):
    capture.loop("frame", 10, 1990)
    capture.leave_open("frame", 1990)
    capture.loop("task", 300, 400, thread=CHILD)
    capture.leave_open("task", 400, thread=CHILD)
    rows = capture.read(running=[PID] + [PID + 1] * hangs)
    expected = [until_the_stop(capture, 400)] * 2 if hangs else [19, 20]
    assert in_ms(rows["task"], "total", "max", "interval_max") == [95, *expected]
    assert in_ms(rows["frame"], "total", "min", "max", "interval_max") == [99 * 19, 19, 19, 20]


def test_the_shutdown_after_an_exit_inside_a_range_is_no_stall(capture):
    capture.leave_open("main", 5)
    capture.loop("frame", 10, 510)
    capture.leave_open("frame", 510)
    rows = capture.read(running=())
    assert in_ms(rows["frame"], "total", "max", "interval_max") == [25 * 19, 19, 20]
    assert in_ms(rows["main"], "max") == [505]


def test_an_outer_range_that_never_closes_keeps_its_children(capture, tmp_path):
    capture.leave_open("main", 5)
    capture.loop("frame", 10, 2010)
    capture.call("infer", 12, 22)
    rows = capture.read()
    assert {name: (row["count"], row["parent"], row["loading"]) for name, row in rows.items()} == {
        "frame": (100, "main", False),
        "infer": (1, "frame", False),
        "main": (0, None, False),
    }
    assert in_ms(rows["main"], "total", "self", "mean", "median", "min", "max") == [0, 0, None, None, None, 2004]
    assert in_ms(rows["main"], "interval_max") == [None] and in_ms(rows["frame"], "self") == [1890]
    assert capture.summary.processes[0].tables["nvtx"] == list(rows.values())
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    assert [(event["ts"], event["dur"]) for event in events if event["name"] == "main"] == [(5000, 2004000)]


def test_a_range_that_is_left_open_takes_no_children_from_a_whole_one(capture):
    capture.call("run", 5, 1105)
    capture.leave_open("lost request", 8, START_END)
    capture.loop("frame", 100, 1100)
    rows = capture.read()
    assert (rows["frame"]["parent"], in_ms(rows["run"], "self")) == ("run", [1100 - 950])


def test_each_process_keeps_its_own_open_calls(capture):
    capture.loop("frame", 10, 2010)
    capture.leave_open("frame", 1000, thread=CHILD)
    longest = until_the_stop(capture, 1000)
    assert in_ms(capture.read(running=[PID, PID + 1])["frame"], "max") == [longest]
    own = [
        (row["count"], *in_ms(row, "max")) for process in capture.summary.processes for row in process.tables["nvtx"]
    ]
    assert own == [(100, 19), (0, longest)]


def test_gpu_time_and_layers_are_of_whole_calls(capture):
    enqueue = "ExecutionContext::enqueue"
    for start in (1900, 1950):
        capture.call("conv", start + 1, start + 5, domain="TensorRT")
        for called in (2, 3, 7, 8)[: 4 if start == 1900 else 3]:
            capture.kernel((start + called) * MS, (start + called) * MS + 10, (start + called) * MS + 110)
    capture.call(enqueue, 1900, 1910, domain="TensorRT")
    capture.call("relu", 1906, 1909, domain="TensorRT")
    capture.leave_open(enqueue, 1950, domain="TensorRT")
    capture.leave_open("relu", 1956, domain="TensorRT")
    row = capture.read()["TensorRT:" + enqueue]
    assert [row[field] for field in ("count", "gpu_calls", "gpu_ops", "gpu_busy_ns", "self_ns")] == [
        1,
        1,
        4,
        400,
        3 * MS,
    ]
    assert [(row["name"], row["count"], row["mean_ns"]) for row in capture.summary.layers] == [
        ("conv", 2, 200),
        ("relu", 1, 200),
    ]


def test_an_open_call_does_not_make_a_warm_up_of_all_whole_ones(capture):
    capture.loop("frame", 1930, 1990)
    capture.leave_open("frame", 1990)
    assert capture.read(warmup=3)["frame"]["count"] == 3


def test_a_call_from_before_the_capture_is_no_longer_than_the_capture(capture):
    capture.call("frame", -5000, 30)
    capture.loop("frame", 90, 1990)
    capture.leave_open("frame", 1990)
    frame = capture.read()["frame"]
    assert (frame["count"], frame["open_calls"], in_ms(frame, "max", "interval_max")) == (95, 2, [30, 20])


@pytest.mark.parametrize(("stop_ms", "count"), [(9000, 1), (STOP_MS, 0)])
def test_the_range_whose_closing_ends_the_capture_is_whole_on_2022_4(tmp_path, stop_ms, count):
    capture = CutCapture("2023.4", tmp_path)
    capture.leave_open("steady", 1)
    capture.loop("frame", 10, 1990)
    capture.leave_open("other", 1990, thread=THREAD + 1)
    rows = capture.read(stop_ms=stop_ms, captures_range=True)
    assert (rows["steady"]["count"], rows["other"]["count"]) == (count, 0)
    assert in_ms(rows["frame"], "interval_max") == [20 if count else 30]


def test_a_whole_call_may_end_just_after_the_captures_stated_length(tmp_path):
    # Seen with 2023.4 on a busy board, where the length was the start of the last call.
    capture = CutCapture("2023.4", tmp_path)
    capture.loop("infer", LENGTH_MS - 180, LENGTH_MS + 1)
    row = capture.read(running=())["infer"]
    assert (row["count"], row["open_calls"]) == (10, 0)


def test_the_last_call_before_a_load_ends_is_whole(capture):
    capture.loop("frame", 100, 1900)
    frame = capture.read(timed=False)["frame"]
    assert (frame["count"], frame["open_calls"]) == (90, 0)


def test_a_short_window_keeps_all_its_calls(capture):
    capture.loop("frame", 0, 380)
    assert capture.read(timed=False, stop_ms=380)["frame"]["count"] == 19
