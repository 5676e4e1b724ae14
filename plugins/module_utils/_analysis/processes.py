# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each process's name and its own rows."""

import os
import re
from typing import Dict, Tuple

from .analysis import Analysis
from .export import Export
from .tables.registry import TIMING_TABLES

_MOST_PROCESSES = 64
_ROWS_OF_A_PROCESS = 200
# What a process was called before it became the workload.
_LAUNCHER, _SHELLS = "nsys-launcher", ("sh", "bash", "dash")
_NAMES = {
    "PROCESSES": "SELECT name FROM PROCESSES WHERE pid = ?",
    "ThreadNames": (
        "SELECT value FROM ThreadNames JOIN StringIds ON id = nameId WHERE globalTid & 0xFFFFFFFFFFFF = ?1 << 24 | ?1"
    ),
}


def process_name(export: Export, pid: int) -> str:
    """Without the folder, and without arguments that a program has put into its title."""
    names = []
    for table, query in _NAMES.items():
        for (title,) in export.rows(query, pid).fetchall() if table in export.tables else ():
            name = os.path.basename(re.split(r" +-|\S*=", title or "")[0].strip())
            if name and name != _LAUNCHER:
                names.append(name)
    return min(names, key=_SHELLS.__contains__, default="process")


def list_processes(analysis: Analysis) -> None:
    def weight(pid: int) -> Tuple[float, ...]:
        tables = analysis.by_process[pid]
        # A shell that only waits has long OS calls, and nothing else.
        own = sum(row["total_ns"] for table in TIMING_TABLES if table != "osrt" for row in tables.get(table, []))
        return own, sum(row["self_samples"] for row in tables.get("functions", []))

    instances: Dict[str, int] = {}
    for pid in sorted(sorted(analysis.by_process, key=weight, reverse=True)[:_MOST_PROCESSES]):
        name = process_name(analysis.export, pid)
        instances[name] = instances.get(name, 0) + 1
        rows = {table: rows[:_ROWS_OF_A_PROCESS] for table, rows in analysis.by_process[pid].items()}
        analysis.summary.processes.append({"name": name, "instance": instances[name], "pid": pid, **rows})
