# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""NVTX ranges, each named with its domain."""

from typing import TYPE_CHECKING

from .table import ON_THREAD, Events, TimingTable

if TYPE_CHECKING:
    from ..export import Export

_NVTX_RANGES = "59, 60, 70, 71"


_NVTX_DOMAIN_CREATED = 75


_NVTX_DOMAINS = """
INSERT OR IGNORE INTO temp.domains
SELECT domainId, (globalTid >> 24) & 0xFFFFFF, coalesce(value, text)
FROM NVTX_EVENTS LEFT JOIN StringIds ON StringIds.id = textId WHERE eventType = {}
""".format(_NVTX_DOMAIN_CREATED)


# A range that never closed ends with the last NVTX event.
_FILL_RANGES = """
INSERT INTO temp.ranges
SELECT coalesce(nullif(domain, '') || ':', '') || coalesce(value, text, '') AS name, start,
    coalesce(end, (SELECT max(coalesce(end, start)) FROM NVTX_EVENTS)) AS stop,
    globalTid, {{endGlobalTid}} IS NOT NULL, 0
FROM NVTX_EVENTS
LEFT JOIN StringIds ON StringIds.id = textId
LEFT JOIN temp.domains ON domains.id = domainId AND domains.pid = (globalTid >> 24) & 0xFFFFFF
WHERE eventType IN ({})
ORDER BY start, stop DESC, NVTX_EVENTS.rowid
""".format(_NVTX_RANGES)

_CREATE_DOMAINS = "CREATE TEMP TABLE domains (id INTEGER, pid INTEGER, domain, PRIMARY KEY (id, pid))"
_CREATE_RANGES = "CREATE TEMP TABLE ranges (name, start, stop, globalTid, changes_thread, is_warmup)"


def _prepare(export: "Export") -> None:
    """Leaves the ranges in temp.ranges, each after those that enclose it."""
    fill = _FILL_RANGES.format(endGlobalTid=export.column("NVTX_EVENTS", "endGlobalTid"))
    for statement in (_CREATE_DOMAINS, _NVTX_DOMAINS, _CREATE_RANGES, fill):
        export.rows(statement)


_QUERY = "SELECT name, start, stop, {} FROM temp.ranges WHERE NOT is_warmup".format(ON_THREAD)
_EVENTS = (Events("NVTX_EVENTS", _QUERY, _prepare),)

NVTX = TimingTable("nvtx", "NVTX ranges", "NVTX range", "range", _EVENTS, satisfies="nvtx")
