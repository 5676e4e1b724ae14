# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The summaries that nsys stats, and nsys profile --stats=true, print."""

from __future__ import annotations

import re
from collections import defaultdict

from ....module_utils._records.finding import finding
from ..._analysis.durations import summed_row
from ..._analysis.parts import Row
from .nsys_tables import PrintedTable, tables_in
from .numbers import NS_PER_UNIT, Numbers
from .text_file import TextFile, TextFormat

_MARK = re.compile(
    r"total[\s_]?time\s?[(（][mnuµ]?s(?:ec)?[)）]|time ?\(%\)\W+total time|Start \(\w+\)\W+Duration \(\w+\)"
    r"|Total \(\w+\)\W+(?:Count|Operations)|Total Proj Time \(|TAvg \(\w+\)|Processing \[.{1,1000}\] with \[",
    re.IGNORECASE,
)
# Reports by their names without underscores, new and old.
_TABLE_OF_REPORT = {
    **dict.fromkeys(("cudagpukernsum", "cudagpukerngbsum", "gpukernsum", "gpukerngbsum"), "kernels"),
    **dict.fromkeys(("cudagpumemtimesum", "gpumemtimesum"), "memcpy"),
    **dict.fromkeys(("nvtxsum", "nvtxpushpopsum", "nvtxppsum", "nvtxstartendsum", "nvtxsesum"), "nvtx"),
    "cudaapisum": "cuda_api",
    "osrtsum": "osrt",
}
_TABLE_OF_CATEGORY = {"CUDA_KERNEL": "kernels", "MEMORY_OPER": "memcpy", "CUDA_API": "cuda_api"}
# These two make up nvtx_sum between them.
_HALVES_OF_NVTX = ({"nvtxpushpopsum", "nvtxstartendsum"}, {"nvtxppsum", "nvtxsesum"})
_DIRECTIONS = {"H": "Host", "D": "Device", "A": "Array", "P": "Peer"}
_TIMES = ("total_ns", "mean_ns", "median_ns", "min_ns", "max_ns", "stddev_ns")


def _read(file: TextFile) -> None:
    earlier: dict[str, tuple[str, list[Row]]] = {}
    for table in tables_in(file):
        report = table.report.replace("_", "")
        for name, rows in _rows_by_table(file, table, report).items():
            if name in earlier and {report, earlier[name][0]} in _HALVES_OF_NVTX:
                file.summary.set_rows(name, _one_for_each_name(earlier[name][1] + rows))
            else:
                file.set_table(name, _one_for_each_name(rows))
            earlier[name] = (report, rows)


def _rows_by_table(file: TextFile, table: PrintedTable, report: str) -> dict[str, list[Row]]:
    name = _TABLE_OF_REPORT.get(report) if report else _table_by_looks(table)
    if name is None and "category" not in table.columns:
        return {}
    numbers = Numbers(file, (cell for _, cells in table.rows for role, cell in cells.items() if role != "name"))
    found: dict[str, list[Row]] = defaultdict(list)
    shares = []
    for line, cells in table.rows:
        row = _row(table, numbers, line, cells)
        target = _TABLE_OF_CATEGORY.get(cells.get("category", ""), name)
        if row and target:
            found[target].append({**row, "name": _as_in_a_summary(target, row["name"])})
            shares.append(numbers.read(cells.get("share", ""), line))
        else:
            table.unread.append(line)
    file.left_out(table.unread)
    if not table.unread:
        _check_shares(file, table, shares)
    return dict(found)


def _table_by_looks(table: PrintedTable) -> str | None:
    """A CSV file does not name its report."""
    names = [cells.get("name", "") for _, cells in table.rows]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, name)) for name in names) > len(names)

    if "range" in table.columns:
        return "nvtx"
    if mostly(r"\[CUDA "):
        return "memcpy"
    if "name" in table.columns and "instances" in table.columns:
        return "kernels"
    # Vulkan, OpenGL and MPI have tables of calls too, whose names have capitals.
    return "cuda_api" if mostly("_*cu") else "osrt" if mostly("[a-z0-9_]+$") else None


def _row(table: PrintedTable, numbers: Numbers, line: int, cells: dict[str, str]) -> Row | None:
    times: dict[str, float | None] = {}
    for role in _TIMES:
        scale = NS_PER_UNIT.get(table.unit(role))
        value = numbers.read(cells.get(role, ""), line, whole=scale == 1)
        times[role] = round(value * scale, 1) if value is not None and scale else None
    count, total, mean = numbers.count(cells.get("count", ""), line), times["total_ns"], times["mean_ns"]
    if not count or total is None or not cells.get("name"):
        return None
    # A spreadsheet that takes a decimal point for a separator makes some cells a thousand times too large.
    if mean and total and not 0.1 < mean * count / total < 10:
        return None
    return {
        "name": cells["name"],
        "count": count,
        "total_ns": round(total),
        "median_ns": times["median_ns"],
        "mean_ns": round(total / count, 1) if mean is None else mean,
        "min_ns": times["min_ns"],
        "max_ns": times["max_ns"],
        "p95_ns": None,
        "p99_ns": None,
        "stddev_ns": times["stddev_ns"],
    }


def _as_in_a_summary(table: str, name: str) -> str:
    """So that a name is the same whichever version printed it, and whether it came from the report or from this."""
    if table == "memcpy":
        return re.sub(
            r"\b([HDAP])to([HDAP])\b", lambda ends: "-to-".join(map(_DIRECTIONS.__getitem__, ends.groups())), name
        )
    return name.removeprefix(":") or name if table == "nvtx" else name


def _check_shares(file: TextFile, table: PrintedTable, shares: list[float | None]) -> None:
    """The shares add up to 100, so they show a table of which only the top was copied."""
    known = [share for share in shares if share is not None]
    # Each is rounded, in some locales to a whole number.
    slack = len(known) * (1 if all(share.is_integer() for share in known) else 0.05) + 0.1
    if known and len(known) == len(shares) and sum(known) + slack < 100:
        message = (
            f"The table at line {table.rows[0][0]} of {file.path.name} lacks rows: "
            f"those that it has make up {sum(known):.0f}% of the time."
        )
        file.findings.append(finding("figures_incomplete", message))


def _one_for_each_name(rows: list[Row]) -> list[Row]:
    """nsys lists a kernel for each grid, or a range for each style. Names that it cut short may be different ones."""
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        groups[index if row["name"].endswith(("…", "...")) else row["name"]].append(row)
    return [group[0] if len(group) == 1 else _added_up(group) for group in groups.values()]


def _added_up(rows: list[Row]) -> Row:
    count, total = sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows)
    ends = [end for row in rows for end in (row["min_ns"], row["max_ns"]) if end is not None]
    known = ends if len(ends) == 2 * len(rows) else []
    return summed_row(rows[0]["name"], count, total, known)


NSYS_STATS = TextFormat(
    "nsys-stats",
    "output of nsys stats",
    _MARK.search,
    _read,
    "Ask for the .nsys-rep. Of nsys stats, the summaries of kernels, NVTX ranges, copy times, CUDA calls and OS calls "
    "are read, as text or CSV.",
)
