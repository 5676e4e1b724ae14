"""A program's own numbers are read whole, in one unit and from all of its output, or they are refused."""

import os
import random
import statistics
import tracemalloc

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.figure import read_figure
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs import log as output
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs import tally
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs.figures import (
    Sources,
    find_figures,
    misread_before,
)

X = "x: ([0-9.]+)"
BEFORE_MS = "([0-9.]+) ms"


def search(pattern, pieces, name="x", **options):
    found, failures = find_figures({name: read_figure({"pattern": pattern, **options})}, Sources(pieces, [], {}))
    return {**found, **failures}[name]


def value(pattern, text, **options):
    found = search(pattern, [text], **options)
    assert not isinstance(found, dict), found["message"]
    return found.stats["median"]


def refusal(pattern, text, **options):
    failure = search(pattern, [text], **options)
    assert isinstance(failure, dict), failure
    assert (failure["code"], failure["severity"]) == ("figures_unreadable", "error") and failure["remedy"]
    return failure["message"]


@pytest.mark.parametrize("pattern", [X, "([0-9.]+) done", "x: ([0-9.]+) done", r"x.*?(\d+) done", r"x: (\S+)"])
@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("950.0", 950),
        ("1,250.0", 1250),
        ("1,250,000", 1250000),
        ("1.250.000", 1250000),
        ("1'250", 1250),
        ("1\u2019250.5", 1250.5),
        ("1_250", 1250),
        ("1.2e+06", 1200000),
        ("5E-3", 0.005),
        ("-5", -5),
        ("\u22125.5", -5.5),
        ("-1,250.5", -1250.5),
        ("+5", 5),
    ],
)
def test_a_number_that_the_group_cuts_is_read_whole(pattern, printed, expected):
    assert value(pattern, "x: {} done\n".format(printed)) == expected


@pytest.mark.parametrize("pattern", [X, "([0-9.]+) done", "x: ([0-9.]+) done"])
@pytest.mark.parametrize("printed", ["1,9", "1,250", "1 250", "1 250.5", "1.250,5", "12,34,567", "0,950"])
def test_a_cut_number_that_could_be_several_is_refused(pattern, printed):
    assert "'{}' can be read in more".format(printed) in refusal(pattern, "x: 7 done\nx: {} done\n".format(printed))


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("x: ([0-9.,]+)", "x: 1,9", 1.9),
        ("x: ([0-9.,]+)", "x: 1,250", 1250),
        ("x: ([0-9.,]+)", "x: 1.250,5, y", 1250.5),
        ("x: ([0-9 ]+)", "x: 1 250 done", 1250),
        (X, "x: 1\u202f250", 1250),
        ("x: ([0-9.]+),", "x: 1,250.0, y: 3", 1250),
        (r"x.*([0-9.]+) ms", "x took 125 ms", 125),
        ("([0-9.]+)", "1.2e+06", 1200000),
        (X, "x: 1.2k", 1200),
        (X, "x: 3 million", 3e6),
        (X, "x: .5", 0.5),
        (r"real\s+([0-9.]+)", "real\t1m2.5s", 62.5),
        (r"m([0-9.]+)s", "real\t1m2.5s", 62.5),
    ],
)
def test_other_spellings(pattern, text, expected):
    assert value(pattern, text) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"^(\d+),", "10,20,30", 10),
        (r"^(\d+),", "10,200,300", 10),
        (r"^(\d+)", "10,20,30", 10),
        (r"^\d+,(\d+),", "10,200,300", 200),
        (r",(\d+)$", "10,200,300", 300),
        (r",(\d+)$", "1,9", 9),
        (r"^([^,]+)", "1,250.0", 1),
        (r"^(?:[^,]*,){2}([0-9.]+)", "a,1,250.5", 250.5),
        (r"(\d+)(?=,)", "1,250", 1),
        (r"^row,([0-9.]+)", "row,12,250.0", 12),
        (r"^(\d+),\d+$", "10,200,300\n7,8", 7),
        (X, "x: 1.5,2.5", 1.5),
        (X, "x: 30, 100", 30),
        (r"step \d+ ([0-9.]+) ms", "step 5 250.0 ms", 250),
        (r"step\s+\d+\s+([0-9.]+)", "step 5 250.0", 250),
        (r'HTTP/1.1" (\d+)', 'HTTP/1.1" 200 -', 200),
        (BEFORE_MS, "p99 250 ms", 250),
        (BEFORE_MS, "12:00:11 250 ms", 250),
        (BEFORE_MS, "0.5 250 ms", 250),
        (BEFORE_MS, "range 10-20 ms", 20),
        (BEFORE_MS, "load ... ms\nload.....12.5 ms", 12.5),
        (r"batch.*?(\d+)", "batch-8", 8),
        (r"loss -([0-9.]+)", "loss -3", 3),
        (r"\d+:([0-9.]+)", "0:30.5", 30.5),
        (r"RAM (\d+)M", "RAM 300M", 300),
        (r"code (2\d\d)", "code 200\ncode 1,404.0", 200),
        (X, "x: 30 min: 12", 30),
        (X, "x: 5 M=128", 5),
        (X, "x: 5\nx: n/a\nx: ...", 5),
    ],
)
def test_what_only_stands_beside_a_number_is_no_part_of_it(pattern, text, expected):
    assert value(pattern, text) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "said"),
    [
        (r"x: (\S+)", "x: 10\nx: inf\n", "'inf' is no finite number"),
        (r"x: (\S+)", "x: 10\nx: -nan\n", "'-nan' is no finite number"),
        (r"x: (\S+)", "x: 10\nx: timeout\n", "'timeout' is no finite number"),
        (r"x: (\S+)", "x: 10\nx: 5xx\n", "'5xx' is no finite number"),
        (r"x: (\S+)", "x: 1.#INF\n", "'1.#INF' is no finite number"),
        (r"x: ([0-9.]*)", "x: 10\nx: inf\n", "is no finite number"),
        (X, "x: 1e999", "'1e999' is no finite number"),
        (X, "x: 1.2.3", "'1.2.3' is no finite number"),
        (X, "x: 1e308\nx: 1e308", "too large"),
        (X, "x: 01:30.5", "'01:30.5' is no decimal number"),
        (X, "x: 0x1F", "'0x1F' is no decimal number"),
        ("([0-9.]+)$", "10,200,300", "more than one way"),
        (X, "x: 1,250.0,7.5e\nx: 1,250.0,y", "more than one way"),
        ("x: ([0-9.,]+)", "x: 0,950\nx: 1,250", "differ in their decimal mark"),
    ],
)
def test_a_match_that_is_no_sure_number_is_refused_and_not_dropped(pattern, text, said):
    assert said in refusal(pattern, text)


@pytest.mark.parametrize("pattern", [r"x: (\S+)", X, "x: ([0-9.]+) done"])
@pytest.mark.parametrize("options", [{"unit": "ms"}, {"name": "latency"}, {"name": "step_ms"}, {"rate": True}])
def test_a_negative_time_or_rate_is_refused(pattern, options):
    assert "'-1' is negative" in refusal(pattern, "x: 10 done\nx: -1 done\n", **options)


def test_a_difference_of_times_may_be_negative():
    assert value(X, "x: -1 ms", name="clock_offset") == -1 and "negative" in refusal(X, "x: -1 ms")


@pytest.mark.parametrize(
    ("printed", "unit", "expected"),
    [
        ("100 ms", "ms", 100),
        ("0.5 s", "ms", 500),
        ("0.5s.", "ms", 500),
        ("1.5 (s)", "ms", 1500),
        ("1.5[s]", "ms", 1500),
        ("5 (min) 7 (max)", "ms", 5),
        ("100000 us", "ms", 100),
        ("100000\u00b5s", "ms", 100),
        ("2 Seconds", "msec", 2000),
        ("1.5 min", "s", 90),
        ("1.5m", "s", 90),
        ("1 min 30 s", "ms", 90000),
        ("0.5 s: 10 items", "ms", 500),
        ("2 s/it", "ms", 2000),
        ("5 min 3 max 7", "ms", 5),
        ("5 calls", "ms", 5),
        ("30 ms: 33", "fps", 30),
        ("1.5 GiB", "MiB", 1536),
        ("2G", "MiB", 2048),
        ("800 Mbit/s", "MB/s", 100),
        ("1.2k tok/s", "tokens / s", 1200),
        ("120 tokens per minute", "tokens/s", 2),
        ("1.5 kHz", "Hz", 1500),
        ("30 fps", "images/s", 30),
    ],
)
def test_a_printed_unit_is_converted(printed, unit, expected):
    assert value(X, "x: " + printed, unit=unit) == expected


def test_a_unit_may_be_in_the_group_and_one_that_cannot_be_converted_is_refused():
    assert value(r"x: (\S+)", "x: 0.5s, y", unit="ms") == value("x: (.*)", "x: 0.5 s", unit="ms") == 500
    assert "'3 MB' cannot be converted to ms" in refusal(X, "x: 3 MB", unit="ms")
    assert "'2 s/it' cannot be converted to it/s" in refusal(X, "x: 2 it/s\nx: 2 s/it")
    assert "cannot be converted to ticks" in refusal(X, "x: 3 s", unit="ticks")
    assert value("x: ([0-9.]+) ms", "x: 3 ms", unit="ms a frame") == 3


def test_a_figure_without_a_unit_takes_that_of_its_name_or_the_first_that_is_printed():
    text = ["x: 0.5 s\nx: 100 ms\nx: 100000 us\n"]
    first, named = search(X, text), search(X, text, name="response_ms")
    assert (first.unit, first.stats["total"], named.unit, named.stats["total"]) == ("s", 0.7, "ms", 700)


def test_a_line_that_the_pattern_misses_only_by_its_unit_is_refused():
    pattern, text = "x: ([0-9.]+) ms", "frame 1 x: 900 ms\nframe 2 x: 1.2 s\n"
    assert "'1.2 s' is not in ms" in refusal(pattern, text)
    assert value("x: ([0-9.]+) (?:ms)", text) == value(pattern, "x: 900 ms\ntotal x: 12 s\nx: 3 calls") == 900


def test_the_statistics_range_over_all_matches():
    stats = search(X, ["x: {}\n".format(number) for number in range(200, 0, -1)]).stats
    assert stats == {
        "count": 200,
        "median": 100.5,
        "mean": 100.5,
        "min": 1,
        "max": 200,
        "p95": 190,
        "p99": 198,
        "total": 20100,
    }


def test_many_different_values_are_rounded_only_in_the_percentiles(monkeypatch):
    monkeypatch.setattr(tally, "_MOST_DISTINCT", 1000)
    chance, counted = random.Random(1), tally.Tally()
    values = [chance.uniform(10, 20) for _ in range(20000)]
    for each in values:
        counted.add(each)
    stats = counted.stats()
    assert (stats["min"], stats["max"], stats["count"]) == (min(values), max(values), 20000)
    assert stats["median"] == pytest.approx(statistics.median(values), rel=0.005) and len(counted._counts) <= 1000


def test_a_match_across_two_pieces_counts_once():
    text = "".join("start\n{}\nx: {}\n".format("." * 3000, number) for number in range(100))
    pieces = [text[place : place + 7001] for place in range(0, len(text), 7001)]
    stats = search(r"^start\n.*\nx: (\d+)", pieces).stats
    assert (stats["count"], stats["total"]) == (100, 4950)


def test_the_middle_of_a_long_output_is_searched_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "KEPT_BYTES", 2**18)
    fifo = str(tmp_path / "fifo")
    os.mkfifo(fifo)
    tracemalloc.start()
    log = output.OutputLog(fifo, str(tmp_path / "output.log"), is_searched=True)
    with open(fifo, "wb") as stream:
        for number in range(600):
            stream.write(b"x: %d\n" % (5 if 100 < number < 500 else 60) + b"some other line\n" * 4096)
    stats = search(X, log.take()).stats
    log.close()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (stats["count"], stats["median"]) == (600, 5) and peak < 12 * 2**20
    assert sorted(os.listdir(str(tmp_path))) == ["fifo", "output.log"]


def test_output_that_could_not_be_kept_gives_no_figure(tmp_path):
    transcript = output.Transcript(str(tmp_path / "gone"))
    for _ in range(3):
        transcript.add(b"x: 5\n" + os.urandom(output.KEPT_BYTES))
    assert "12 MiB of output could not be kept" in search(X, transcript)["message"]


@pytest.mark.parametrize(
    ("pattern", "text", "unit", "expected"),
    [
        (X, "x: 950.0\nx: \x1b[1m30\x1b[0m.", "", False),
        ("x: ([0-9.,]+)", "x: 1,250.0", "", False),
        (r"^\d+,(\d+)", "10,200,300", "", False),
        (X, "nothing", "", False),
        (X, "x: 0.5 s", "", False),
        (X, "x: 0.5 s", "ms", True),
        (X, "x: 100 ms\nx: 0.5 s", "", True),
        (X, "x: 1,250.0", "", True),
        (X, "x: 1.2e+06", "", True),
        (X, "x: 1,9", "", True),
        (r"x: (\S+)", "x: 10\nx: timeout", "", True),
        (r"x: (\S+)", "x: -1", "ms", True),
        (X, "x: 60\n[31457280 bytes left out]\nx: 60", "", True),
    ],
)
def test_what_the_last_release_misread_is_known(pattern, text, unit, expected):
    assert misread_before(pattern, text, unit) is expected
