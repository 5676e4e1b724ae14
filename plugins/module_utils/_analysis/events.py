# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The timed events of an export, named and counted as `nsys stats` does."""

import itertools
from typing import List, NamedTuple, Optional, Tuple, Union

from .._records.summary import MAX_NAMES, Omitted, TimingRow, timing_row
from .export import Export
from .open_ranges import CaptureEnd
from .tables.table import TimingTable


class Timings(NamedTuple):
    rows: List[TimingRow]
    omitted: Optional[Omitted]
    # The process, if one has all the events.
    only_process: Optional[int]


def event_query(export: Export, table: TimingTable, end: CaptureEnd) -> str:
    """Empty if the export has no events for the table."""
    present = [events for events in table.events if events.source in export.tables]
    for events in present:
        if events.prepare:
            events.prepare(export, end)
    return " UNION ALL ".join(events.query for events in present)


def name_of(export: Export, name: Union[int, str]) -> str:
    return export.string(name) if isinstance(name, int) else str(name)


def timings(export: Export, events: str) -> Timings:
    """The statistics of the names that took the most time. SQLite sorts; Python sees one event at a time."""
    rows = [row for _, row in _statistics(export, events, "0")]
    rest = "SELECT count(*), sum(events), sum(total) FROM totals WHERE name NOT IN (SELECT name FROM kept)"
    ((names, count, total),) = export.rows(rest).fetchall()
    ends = export.rows("SELECT min(lowest), max(highest) FROM totals").fetchone()
    omitted: Omitted = {"names": names, "count": count, "total_ns": total}
    return Timings(rows, omitted if names else None, ends[0] if ends[0] == ends[1] else None)


def timings_by_process(export: Export, events: str) -> List[Tuple[int, TimingRow]]:
    return _statistics(export, events, "coalesce(process, 0)")


def _statistics(export: Export, events: str, owner: str) -> List[Tuple[int, TimingRow]]:
    export.rows("DROP TABLE IF EXISTS temp.totals")
    export.rows("DROP TABLE IF EXISTS temp.kept")
    export.rows(
        "CREATE TEMP TABLE totals AS SELECT name, {} + 0 AS owner, count(*) AS events, sum(stop - start) AS total, "
        "min(process) AS lowest, max(process) AS highest FROM ({}) GROUP BY name, owner".format(owner, events)
    )
    export.rows("CREATE TEMP TABLE kept (place INTEGER PRIMARY KEY, name, owner, events, UNIQUE (name, owner))")
    export.rows(
        "INSERT INTO kept (name, owner, events) "
        "SELECT name, owner, events FROM totals ORDER BY total DESC, name LIMIT ?",
        MAX_NAMES,
    )
    kept = export.rows("SELECT name, owner, events FROM kept ORDER BY place").fetchall()
    # CROSS JOIN and the plus sign keep SQLite to one scan of the events, with an index on the names.
    ordered = export.rows(
        "SELECT stop - start FROM ({}) AS event CROSS JOIN kept ON kept.name IS +event.name AND owner = {} "
        "ORDER BY place, 1".format(events, owner)
    )
    durations = itertools.chain.from_iterable(ordered)
    rows = [
        (process, timing_row(name_of(export, name), count, itertools.islice(durations, count)))
        for name, process, count in kept
    ]
    ordered.close()
    return rows
