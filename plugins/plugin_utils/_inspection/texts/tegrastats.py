# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A log of tegrastats. Its times are whole seconds, and people append one run to another."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from datetime import datetime

from ....module_utils._board.tegrastats import INPUT_RAILS, parse_line
from ....module_utils._board.telemetry_csv import TELEMETRY_FILE, TelemetryWriter, summarise_telemetry
from ....module_utils._counting import counted
from ....module_utils._records.finding import finding
from ....module_utils._typing import Json
from .text_file import TextFile, TextFormat

_MARK = re.compile(r"\bRAM\s+\d+/\d+MB|\bGR3D_FREQ\s")
_START = re.compile(r"(?:\d\d-\d\d-\d{4}\s[\d:]{8}\s+)?\bRAM\s+\d+/\d+MB")
_CONTINUES = re.compile(r"[^$]{0,400}?(?:@-?[\d.]+C|\d+mW|\b\d+/\d+(?!\S)|%@)")
_DEFAULT_INTERVAL_S = 1.0
_LONGEST_INTERVAL_S = 600


def _read(file: TextFile) -> None:
    """Write telemetry.csv, with the samples of each run evenly spaced and the runs end to end."""
    unread: list[int] = []
    times = [_seconds(sample["time"]) for sample in _samples(file, unread)]
    file.left_out(unread)
    if not times:
        return
    runs = _runs(times)
    intervals = _intervals(runs)
    with open(file.folder / TELEMETRY_FILE, "w", encoding="utf-8") as stream:
        writer = TelemetryWriter(stream)
        elapsed = itertools.accumulate(intervals or itertools.repeat(_DEFAULT_INTERVAL_S))
        for time_s, sample in zip(elapsed, _samples(file, []), strict=False):
            writer.write(time_s, sample)
    file.summary.telemetry = summarise_telemetry(str(file.folder / TELEMETRY_FILE))
    if file.summary.telemetry and not intervals:
        file.summary.telemetry.update(duration_s=None, energy_j=None)
    if intervals and any(len(set(run)) == 2 < len(run) for run in runs):
        message = f"A run in {file.path.name} holds no whole second, so its length and energy are rough."
        file.findings.append(finding("figures_ambiguous", message, remedy="Record for three seconds or more."))
    gaps = sum(run[0] is not None for run in runs) - 1
    if gaps > 0:
        outcome = "left out of its length and energy" if intervals else "so its length and energy are unknown"
        file.findings.append(finding("telemetry_gaps", f"{file.path.name} has {counted(gaps, 'gap')}, {outcome}."))


def _samples(file: TextFile, unread: list[int]) -> Iterator[Json]:
    """Where the rails are summed, a line that lacks some would give too little power."""
    rails: set[str] = set()
    for number, line in _whole_lines(file):
        sample = parse_line(" ".join(line.split()))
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
        if held and _CONTINUES.match(line) and not _START.search(line):
            held = held[0], f"{held[1]} {line}"
            continue
        starts = [0, *[match.start() for match in _START.finditer(line)][1:], len(line)]
        for start, end in itertools.pairwise(starts):
            yield from [held] if held else []
            held = number, line[start:end]
    yield from [held] if held else []


def _seconds(time: str | None) -> float | None:
    try:
        return (datetime.fromisoformat(time or "") - datetime.min).total_seconds()
    except ValueError:
        return None


def _runs(times: list[float | None]) -> list[list[float | None]]:
    """A run ends where the clock goes back, or takes a step of more than twice the shorter one beside it."""
    steps = [None if a is None or b is None else b - a for a, b in itertools.pairwise(times)]
    runs = [times[:1]]
    for index, step in enumerate(steps):
        beside = [each for each in steps[max(index - 1, 0) : index + 2] if each is not None and each >= 0]
        if step is None or not 0 <= step <= min(2 * max(min(beside, default=0), 1), _LONGEST_INTERVAL_S):
            runs.append([])
        runs[-1].append(times[index + 1])
    return runs


def _intervals(runs: list[list[float | None]]) -> list[float]:
    """The time that each sample stands for. A run too short to show it takes that of the others."""
    paces = [_pace(run) for run in runs]
    if not any(steps for _, steps in paces):
        return []
    usual = sum(seconds for seconds, _ in paces) / sum(steps for _, steps in paces)
    intervals = []
    for run, (seconds, steps) in zip(runs, paces, strict=True):
        intervals += [seconds / steps if steps else usual] * len(run)
    return intervals


def _pace(run: list[float | None]) -> tuple[float, int]:
    """So many seconds pass in so many steps. Where samples share a second, only its first has a known time."""
    firsts = [index for index in range(1, len(run)) if run[index] != run[index - 1]]
    if not firsts:
        return 0, 0
    if len(firsts) == len(run) - 1:
        firsts.insert(0, 0)
    if len(firsts) == 1:
        return 1, max(firsts[0], len(run) - firsts[0])
    return (run[firsts[-1]] or 0) - (run[firsts[0]] or 0), firsts[-1] - firsts[0]


TEGRASTATS = TextFormat(
    "tegrastats", "tegrastats log", _MARK.search, _read, "Ask for the lines as tegrastats wrote them, each one whole."
)
