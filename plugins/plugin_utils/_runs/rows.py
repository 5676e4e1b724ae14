# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the rows of a summary's tables by name, in the whole job or in its processes."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Iterable, Sequence
from typing import cast

from ...module_utils._records.summary import Summary
from ...module_utils._typing import Json
from .wording import function_name

ANY_PROCESS = "*"
# Linux keeps this much of a process's name, and some reports have no other.
_PROCESS_NAME_LENGTH = 15


@functools.lru_cache(256)
def rows_by_name(summary: Summary, table: str) -> dict[str, Json]:
    """The largest first."""
    rows = summary.timings[table] if table in summary.timings else getattr(summary, table)
    return _by_name(table, cast(list[Json], rows))


@functools.lru_cache(256)
def rows_by_process(summary: Summary, table: str) -> list[tuple[str, dict[str, Json]]]:
    return [(str(process.get("name")), _by_name(table, process.get(table) or [])) for process in summary.processes]


def _by_name(table: str, rows: list[Json]) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for row in rows:
        first = found.setdefault(row["name"], row)
        if table == "functions" and first is not row:  # Two modules may have a function of one name.
            found[row["name"]] = first | {key: first[key] + row[key] for key in ("self_samples", "total_samples")}
    return found


def matching(pattern: str, names: Iterable[str], table: str = "") -> list[str]:
    known = list(dict.fromkeys(names))
    if pattern in known:
        return [pattern]
    # C++ names are full of brackets, so the star is the only wildcard.
    glob = re.sub(r"([?\[])", r"[\1]", pattern)
    return [name for name in known if any(fnmatch.fnmatchcase(alias, glob) for alias in _aliases(table, name))]


def matching_processes(pattern: str, names: Iterable[str]) -> list[str]:
    known = list(names)
    return matching(pattern, known) or matching(pattern[:_PROCESS_NAME_LENGTH], known)


def _aliases(table: str, name: str) -> list[str]:
    """A row also answers to its name without signature, namespace or NVTX domain."""
    if table in ("kernels", "functions"):
        return [name, function_name(name), function_name(name).rpartition("::")[2]]
    return [name, name.partition(":")[2]] if table == "nvtx" else [name]


def processes_with(summary: Summary, table: str, name: str) -> list[str]:
    """A name is listed once for each process that has it."""
    return sorted(process for process, rows in rows_by_process(summary, table) if name in rows)


def loading_ranges(summaries: Sequence[Summary]) -> set[str] | None:
    """The ranges that lie outside the steady part in most repeats. None if the results do not say."""
    tables = [rows_by_name(summary, "nvtx") for summary in summaries]
    if not any("loading" in row for rows in tables for row in rows.values()):
        return None
    return {
        name for name in tables[0] if 2 * sum(bool(rows.get(name, {}).get("loading")) for rows in tables) > len(tables)
    }
