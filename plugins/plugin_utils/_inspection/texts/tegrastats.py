# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A log of tegrastats. Its times are whole seconds, and people append one run to another."""

from __future__ import annotations

import itertools
import math
import re
import tempfile
from array import array
from collections.abc import Iterator, MutableSequence, Sequence
from datetime import datetime

from ....module_utils._board.tegrastats import INPUT_RAILS, LONGEST_SAMPLE, Sample, parse_line
from ....module_utils._board.telemetry_csv import TELEMETRY_FILE, Columns, summarise_telemetry
from ....module_utils._records.finding import finding
from ....module_utils._wording import counted
from .text_file import TextFile, TextFormat

_MARK = re.compile(r"\bRAM\s+\d+/\d+MB|\bGR3D_FREQ\s")
_START = re.compile(r"RAM(?<!\wRAM)\s+\d+/\d+MB")
_TIME_BEFORE = re.compile(r"\d\d-\d\d-\d{4}\s[\d:]{8}\s+$")
_WHOLE_SAMPLE = re.compile(r"(?m)^(?:[\d-]{10} [\d:]{8} )?RAM \d+/\d+MB[\w ()\[\]/%@,.-]*[\dWC] ?\r?\n")
_CONTINUES = re.compile(r"[^$]{0,400}?(?:@-?[\d.]+C|\d+mW|\b\d+/\d+(?!\S)|%@)")
_DEFAULT_INTERVAL_S = 1.0
_LONGEST_INTERVAL_S = 600


def without_later_samples(text: str) -> str:
    """They tell of no failure and of no other format, and searching them would take longer than reading them."""
    first = _WHOLE_SAMPLE.search(text)
    return text[: first.end()] + _WHOLE_SAMPLE.sub("", text[first.end() :]) if first else text


def _read(file: TextFile) -> None:
    """Write telemetry.csv, with the samples of each run evenly spaced and the runs end to end."""
    unread, times, columns = array("L"), array("d"), Columns()
    # A sample's time is known only once its run has ended.
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=file.folder) as untimed:
        for sample in _samples(file, unread):
            times.append(_seconds(sample["time"]))
            untimed.write(columns.cells(sample) + "\n")
        file.left_out(unread)
        if not times:
            return
        starts = _starts_of_runs(times)
        intervals = _intervals(times, starts)
        untimed.seek(0)
        with open(file.folder / TELEMETRY_FILE, "w", encoding="utf-8") as stream:
            stream.write(columns.header())
            elapsed = itertools.accumulate(intervals or itertools.repeat(_DEFAULT_INTERVAL_S))
            stream.writelines(columns.line(time_s, cells[:-1]) for time_s, cells in zip(elapsed, untimed, strict=False))
    file.summary.telemetry = summarise_telemetry(str(file.folder / TELEMETRY_FILE))
    if file.summary.telemetry and not intervals:
        file.summary.telemetry.update({"duration_s": None, "energy_j": None})
    if intervals and any(run[-1] - run[0] <= 2 and len(set(run)) == 2 < len(run) for run in _runs(times, starts)):
        message = f"A run in {file.path.name} holds no whole second, so its length and energy are rough."
        file.findings.append(finding("figures_ambiguous", message, remedy="Record for three seconds or more."))
    gaps = sum(not math.isnan(times[start]) for start in starts) - 1
    if gaps > 0:
        outcome = "left out of its length and energy" if intervals else "so its length and energy are unknown"
        file.findings.append(finding("telemetry_gaps", f"{file.path.name} has {counted(gaps, 'gap')}, {outcome}."))


def _samples(file: TextFile, unread: MutableSequence[int]) -> Iterator[Sample]:
    """Where the rails are summed, a line that lacks some would give too little power."""
    rails: set[str] = set()
    for number, line in _whole_lines(file):
        sample = parse_line(line)
        own = set(sample["power_mw"] or ()) if sample else set()
        if sample and not (own < rails and own.isdisjoint(INPUT_RAILS)):
            rails = own
            yield sample
        elif sample or _MARK.search(line):
            unread.append(number)


def _whole_lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """A terminal or a mail may have wrapped one sample over lines, or joined several."""
    held: tuple[int, str] | None = None
    for number, line in file.lines():
        marks = [match.start() for match in _START.finditer(line)]
        if held and not marks and _CONTINUES.match(line):
            held = held[0], f"{held[1]} {line}"[:LONGEST_SAMPLE]
            continue
        starts = [0, *(_with_its_time(line, mark) for mark in marks[1:]), len(line)]
        for start, end in itertools.pairwise(starts):
            yield from [held] if held else []
            held = number, line[start:end]
    yield from [held] if held else []


def _with_its_time(line: str, start: int) -> int:
    stamp = _TIME_BEFORE.search(line, max(start - 100, 0), start)
    return stamp.start() if stamp else start


def _seconds(time: str | None) -> float:
    """NaN for a sample that has no time."""
    try:
        return (datetime.fromisoformat(time or "") - datetime.min).total_seconds()
    except ValueError:
        return math.nan


def _starts_of_runs(times: Sequence[float]) -> Sequence[int]:
    """A run ends where the clock goes back, or takes a step of more than twice the shorter one beside it."""
    steps = array("d", (later - earlier for earlier, later in itertools.pairwise(times)))
    starts = array("L", [0])
    for index, step in enumerate(steps):
        beside = [each for each in steps[max(index - 1, 0) : index + 2] if each >= 0]
        if not 0 <= step <= min(2 * max(min(beside, default=0), 1), _LONGEST_INTERVAL_S):
            starts.append(index + 1)
    return starts


def _runs(times: Sequence[float], starts: Sequence[int]) -> Iterator[Sequence[float]]:
    return (times[start:end] for start, end in itertools.pairwise(itertools.chain(starts, [len(times)])))


def _intervals(times: Sequence[float], starts: Sequence[int]) -> Sequence[float]:
    """The time that each sample stands for. A run too short to show it takes that of the others."""
    intervals = array("d")
    known = [pace for pace in map(_pace, _runs(times, starts)) if pace[1]]
    if known:
        usual = sum(seconds for seconds, _ in known) / sum(steps for _, steps in known)
        for run in _runs(times, starts):
            seconds, steps = _pace(run)
            intervals.extend(itertools.repeat(seconds / steps if steps else usual, len(run)))
    return intervals


def _pace(run: Sequence[float]) -> tuple[float, int]:
    """So many seconds pass in so many steps. Where samples share a second, only its first has a known time."""
    firsts = array("L", (index for index in range(1, len(run)) if run[index] != run[index - 1]))
    if not firsts:
        return 0, 0
    if len(firsts) == len(run) - 1:
        firsts.insert(0, 0)
    if len(firsts) == 1:
        return 1, max(firsts[0], len(run) - firsts[0])
    return run[firsts[-1]] - run[firsts[0]], firsts[-1] - firsts[0]


TEGRASTATS = TextFormat(
    "tegrastats", "tegrastats log", _MARK.search, _read, "Ask for the lines as tegrastats wrote them, each one whole."
)
