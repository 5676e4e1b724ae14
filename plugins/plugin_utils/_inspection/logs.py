# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads text that someone sent: a tool's log, or a log of tegrastats."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ...module_utils._analysis.diagnose import read_log
from ...module_utils._analysis.latency import ndld_latency, trtexec_latency
from ...module_utils._analysis.tables.registry import TABLES
from ...module_utils._board.tegrastats import parse_line
from ...module_utils._board.telemetry_csv import TELEMETRY_FILE, TelemetryWriter, summarise_telemetry
from ...module_utils._files import MIB
from ...module_utils._records.summary import Summary
from ...module_utils._tools.ncu.kernels import is_header
from ...module_utils._typing import Json

_LOG_END_BYTES = 4 * MIB
_DEFAULT_INTERVAL_S = 1.0


def text_of(path: Path) -> str | None:
    """None for a file that is not text."""
    text = read_log(str(path), _LOG_END_BYTES)
    start = text[:4096]
    return None if start.count("\0") + start.count("\ufffd") > len(start) // 10 else text


def text_format(text: str) -> str:
    lines = text.splitlines()
    if any(map(is_header, lines)):
        return "ncu-csv"
    return "tegrastats" if any(map(parse_line, lines[:20])) else "log"


def log_summary(text: str) -> Summary | None:
    summary = Summary(TABLES)
    summary.latency = trtexec_latency(text) or ndld_latency(text)
    return summary if summary.latency else None


def tegrastats_summary(path: Path, folder: Path) -> Summary:
    """Write telemetry.csv, with the samples evenly spaced: the log's own times are whole seconds."""
    interval = _interval(path)
    with open(folder / TELEMETRY_FILE, "w", encoding="utf-8") as stream:
        writer = TelemetryWriter(stream)
        for number, sample in enumerate(_samples(path), 1):
            writer.write(number * (interval or _DEFAULT_INTERVAL_S), sample)
    telemetry = summarise_telemetry(str(folder / TELEMETRY_FILE))
    if telemetry and not interval:
        telemetry.update(duration_s=None, energy_j=None)
    summary = Summary(TABLES)
    summary.telemetry = telemetry
    return summary


def _samples(path: Path) -> Iterator[Json]:
    with open(path, encoding="utf-8-sig", errors="replace") as stream:
        yield from filter(None, map(parse_line, stream))


def _interval(path: Path) -> float | None:
    first = last = ""
    gaps = -1
    for sample in _samples(path):
        first, last, gaps = first or sample["time"], sample["time"], gaps + 1
    with contextlib.suppress(TypeError, ValueError):
        seconds = (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()
        if seconds > 0:
            return seconds / gaps
    return None
