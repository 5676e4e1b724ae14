# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the tables of times in what nsys stats printed, as columns of text or with a delimiter."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field

from ....module_utils._records.finding import finding
from .delimited import Header, column_name, is_sum
from .numbers import is_number
from .text_file import TextFile

# Old versions spell the columns out, and the oldest give no unit: theirs is ns.
_ROLES = {
    "time": "share",
    "total time": "total_ns",
    **dict.fromkeys(("instances", "num calls", "calls", "count", "operations"), "count"),
    **dict.fromkeys(("avg", "average"), "mean_ns"),
    **dict.fromkeys(("med", "median"), "median_ns"),
    **dict.fromkeys(("min", "minimum"), "min_ns"),
    **dict.fromkeys(("max", "maximum"), "max_ns"),
    **dict.fromkeys(("stddev", "std dev"), "stddev_ns"),
    **dict.fromkeys(("name", "range", "operation"), "name"),
    "category": "category",
}
_REPORT = re.compile(r"reports[/\\](\w+)\.py|\((\w+(?:sum|trace))[^ )]*\):|Executing '(\w+)' stats report")
_ANY_HEADER = re.compile(r"\b(?:Total|Start|Avg|Average)\b.*\b(?:Name|Operations?|Range|Count)\b|Range.*\bTotal\b")
_HEADER_OF_TIMES = re.compile(r"time\s?\(%\)\W+total\s+time.*\b(?:avg|average)\b", re.IGNORECASE)
_LONGEST_HEADER = 1000
_MENTION = re.compile(r"total\s+time", re.IGNORECASE)


@dataclass
class PrintedTable:
    # What nsys called the report, where the text says.
    report: str
    columns: list[str]
    # Each row's line, and its cells by their role.
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)

    def unit(self, role: str) -> str:
        column = next((column for column in self.columns if _role(column) == role), "")
        return column.partition(" (")[2].rstrip(")") or "ns"


class _Columns:
    """The default format. Two spaces part its columns."""

    def __init__(self, line: str) -> None:
        # What a container or a CI server puts before each line.
        self._prefix = len(re.split(r"(?i)time ?\(%\)|total time", line)[0].rstrip())
        self.columns = [column_name(cell) for cell in self.cells(line)]

    def cells(self, line: str) -> list[str]:
        return re.split(" {2,}", line[self._prefix :].expandtabs().strip())

    def record(self, cells: list[str]) -> dict[str, str] | None:
        record = {}
        for column in self.columns[:-1]:
            # Three numbers that are padded each for itself.
            if column.endswith("xyz"):
                cells = re.split(" {2,}", re.sub(r"^\d+\s+\d+\s+\d+", "xyz", "  ".join(cells)))
            if len(cells) < 2:
                return None
            record[column], *cells = cells
        return {**record, self.columns[-1]: "  ".join(cells)}


@functools.lru_cache(maxsize=256)
def _role(column: str) -> str | None:
    return _ROLES.get(column.partition(" (")[0])


def _is_header(columns: list[str]) -> bool:
    return {"total_ns", "count", "name"} <= set(map(_role, columns))


def _header(line: str) -> Header | _Columns | None:
    if not _MENTION.search(line):
        return None
    columns = _Columns(line)
    return Header.of(line, _is_header) or (columns if _is_header(columns.columns) else None)


def tables_in(file: TextFile) -> list[PrintedTable]:
    report = ""
    header: Header | _Columns | None = None
    tables: list[PrintedTable] = []
    for number, line in file.lines():
        cells = header.cells(line) if header else []
        if header and sum(map(is_number, cells)) >= 2:
            if not is_sum(cells):
                _add_row(tables[-1], number, header.record(cells))
        elif found := _header(line):
            tables.append(PrintedTable(report, found.columns))
            header, report = found, ""
        elif _HEADER_OF_TIMES.search(line, 0, _LONGEST_HEADER):
            message = (
                f"The columns on line {number} of {file.path.name} are not those of nsys, so that table was not read."
            )
            file.findings.append(finding("figures_incomplete", message))
            header, report = None, ""
        elif named := _REPORT.search(line):
            header, report = None, "".join(filter(None, named.groups()))
        elif _ANY_HEADER.search(line, 0, _LONGEST_HEADER):
            header, report = None, ""
    return tables


def _add_row(table: PrintedTable, line: int, record: dict[str, str] | None) -> None:
    if record is None:
        table.unread.append(line)
    else:
        table.rows.append((line, {role: cell for column, cell in record.items() if (role := _role(column))}))
