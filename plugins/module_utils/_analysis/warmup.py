# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Marks the first calls of each range, which its statistics then leave out."""

import itertools
from array import array
from typing import List, cast

from .._records.summary import TimingRow
from .._typing import Json
from .export import Export


def mark_warmup(export: Export, calls: int) -> bool:
    """A range with no further call, such as one around loading, is kept. Says whether any call was left out."""
    ordered = export.rows("SELECT name, globalTid >> 24, rowid FROM temp.ranges WHERE NOT is_open ORDER BY 1, 2, 3")
    marked = array("q")
    for _, rows in itertools.groupby(ordered, key=lambda row: row[:2]):
        first = [row[2] for row in itertools.islice(rows, calls + 1)]
        marked.extend(first[:calls] if len(first) > calls else ())
    export.insert("UPDATE temp.ranges SET is_warmup = 1 WHERE rowid = ?", zip(marked))
    return bool(marked)


def count_warmup(export: Export, rows: List[TimingRow]) -> None:
    """Note in each range's row how many calls it leaves out."""
    left_out = dict(export.rows("SELECT name, count(*) FROM temp.ranges WHERE is_warmup GROUP BY 1"))
    for row in rows:
        cast(Json, row)["warmup_calls"] = left_out.get(row["name"], 0)
