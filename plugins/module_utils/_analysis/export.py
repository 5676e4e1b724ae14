# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An SQLite export of nsys, of any schema. Only the tables named in this package are read, never the environment's."""

import contextlib
import operator
import os
import sqlite3
from typing import Any, Iterable, Iterator, List, Optional, Sequence, Set, Tuple
from urllib.parse import quote

from .._records.finding import Refusal, finding

_METADATA_TABLES = ("META_DATA_EXPORT", "EXPORT_META_DATA")
_WARNING, _ERROR = 2, 3
_NVTX_MARK = 34
_MAX_DIAGNOSTICS = 50


class Export:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # nsys makes an event table only when it has rows.
        self.tables: Set[str] = {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(query, parameters)

    def insert(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    def value(self, query: str, *parameters: object) -> Any:
        row = self.rows(query, *parameters).fetchone()
        return row[0] if row else None

    def string(self, string_id: int) -> str:
        return str(self.value("SELECT value FROM StringIds WHERE id = ?", string_id) or "")

    def column(self, table: str, name: str) -> str:
        """For a query: the column's name, or NULL where this schema lacks it."""
        return name if name in [row[1] for row in self.rows("PRAGMA table_info({})".format(table))] else "NULL"

    def is_finished(self) -> bool:
        """nsys writes the metadata last. 2020.4 has none, and ends with the names of threads."""
        return not self.tables.isdisjoint((*_METADATA_TABLES, "ThreadNames"))

    def exporter_version(self) -> Optional[str]:
        for table in self.tables.intersection(_METADATA_TABLES):
            version = self.value("SELECT value FROM {} WHERE name = 'EXPORT_PRODUCT_VERSION'".format(table))
            return str(version) if version else None
        return None

    def diagnostics(self) -> List[str]:
        """The errors and warnings that nsys noted while it recorded. Exporters up to 2023.4 leave them out."""
        if "DIAGNOSTIC_EVENT" not in self.tables:
            return []
        query = (
            "SELECT substr(text, 1, 500) FROM DIAGNOSTIC_EVENT WHERE severity IN (?, ?) "
            "GROUP BY 1 ORDER BY max(severity) DESC, min(rowid) LIMIT ?"
        )
        return [" ".join(str(text).split()) for (text,) in self.rows(query, _WARNING, _ERROR, _MAX_DIAGNOSTICS)]

    def span(self) -> Optional[Tuple[float, float]]:
        """The Unix times at which recording began and ended. 2020.4 does not say."""
        if not self.tables >= {"TARGET_INFO_SESSION_START_TIME", "ANALYSIS_DETAILS"}:
            return None
        start = self.value("SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME")
        length = self.value("SELECT max(duration) FROM ANALYSIS_DETAILS")
        return (start / 1e9, (start + length) / 1e9) if start and length else None

    def has_nvtx_marks(self) -> bool:
        query = "SELECT 1 FROM NVTX_EVENTS WHERE eventType = ? LIMIT 1"
        return "NVTX_EVENTS" in self.tables and bool(self.value(query, _NVTX_MARK))

    def has_cpu_samples(self) -> bool:
        # Rows without cycles are backtraces taken at context switches.
        query = "SELECT 1 FROM COMPOSITE_EVENTS WHERE cpuCycles > 0 LIMIT 1"
        return "COMPOSITE_EVENTS" in self.tables and bool(self.value(query))


@contextlib.contextmanager
def open_export(path: str) -> Iterator[Export]:
    """Open without writing anything beside the file. SQLite's errors become findings."""
    name = os.path.basename(path)
    address = "file://{}?mode=ro&immutable=1".format(quote(os.fsencode(os.path.abspath(path))))
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
            connection.text_factory = operator.methodcaller("decode", "utf-8", "replace")
            # Sorts spill to disk, which is what bounds the memory.
            connection.execute("PRAGMA temp_store = FILE")
            # One transaction spares the temporary tables a journal for each statement.
            connection.execute("BEGIN")
            export = Export(connection)
            if not export.is_finished():
                raise _not_an_export(name, export)
            yield export
    except sqlite3.OperationalError as error:
        code = "disk_space" if "disk is full" in str(error) else "export_failed"
        raise Refusal(finding(code, "{} could not be summarised: {}.".format(name, error))) from None
    except (sqlite3.DatabaseError, LookupError, TypeError, ValueError) as error:
        raise Refusal(finding("report_truncated", "{} is damaged: {}.".format(name, error))) from None


def _not_an_export(name: str, export: Export) -> Refusal:
    if export.tables and "StringIds" not in export.tables:
        return Refusal(finding("unknown_format", "{} is an SQLite file, but not an export of nsys.".format(name)))
    message = "{} is what a failed nsys export leaves: its last tables are missing.".format(name)
    return Refusal(finding("report_truncated", message, remedy="Export the report again, and check the exit status."))
