# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The timed events of an export, named and counted as `nsys stats` does."""

import itertools
from typing import List, NamedTuple, Optional, Union

from .._records.summary import MAX_NAMES, Omitted, TimingRow, timing_row
from .export import Export
from .tables.table import TimingTable


class Timings(NamedTuple):
    rows: List[TimingRow]
    omitted: Optional[Omitted]


def event_query(export: Export, table: TimingTable) -> str:
    """Empty if the export has no events for the table."""
    present = [events for events in table.events if events.source in export.tables]
    for events in present:
        for statement in events.preparation:
            export.rows(statement)
    return " UNION ALL ".join(events.query for events in present)


def name_of(export: Export, name: Union[int, str]) -> str:
    return export.string(name) if isinstance(name, int) else str(name)


def timings(export: Export, events: str) -> Timings:
    """The statistics of the names that took the most time. SQLite sorts; Python sees one event at a time."""
    export.rows("DROP TABLE IF EXISTS temp.totals")
    export.rows("DROP TABLE IF EXISTS temp.kept")
    export.rows(
        "CREATE TEMP TABLE totals AS SELECT name, count(*) AS events, sum(stop - start) AS total "
        "FROM ({}) GROUP BY name".format(events)
    )
    export.rows("CREATE TEMP TABLE kept (place INTEGER PRIMARY KEY, name UNIQUE, events)")
    export.rows(
        "INSERT INTO kept (name, events) SELECT name, events FROM totals ORDER BY total DESC, name LIMIT ?", MAX_NAMES
    )
    kept = export.rows("SELECT name, events FROM kept ORDER BY place").fetchall()
    # CROSS JOIN and the plus sign keep SQLite to one scan of the events, with an index on the names.
    ordered = export.rows(
        "SELECT stop - start FROM ({}) AS event CROSS JOIN kept ON kept.name = +event.name ORDER BY place, 1".format(
            events
        )
    )
    durations = itertools.chain.from_iterable(ordered)
    rows = [timing_row(name_of(export, name), count, itertools.islice(durations, count)) for name, count in kept]
    ordered.close()
    rest = "SELECT count(*), sum(events), sum(total) FROM totals WHERE name NOT IN (SELECT name FROM kept)"
    ((names, count, total),) = export.rows(rest).fetchall()
    return Timings(rows, {"names": names, "count": count, "total_ns": total} if names else None)
