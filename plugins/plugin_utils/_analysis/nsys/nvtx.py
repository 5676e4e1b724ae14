# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""NVTX ranges, each named with its domain."""

from __future__ import annotations

from ....module_utils._formats.export import RANGE_TYPES, Export, pid_in
from .events import ON_THREAD, Events
from .open_ranges import CaptureEnd

_NVTX_DOMAIN_CREATED = 75


_NVTX_DOMAINS = """
INSERT OR IGNORE INTO temp.domains
SELECT domainId, {pid}, coalesce(value, text)
FROM NVTX_EVENTS LEFT JOIN StringIds ON StringIds.id = textId WHERE eventType = {created}
""".format(pid=pid_in("globalTid"), created=_NVTX_DOMAIN_CREATED)


# A range that began before the capture counts as open too, from the capture's start.
_FILL_RANGES = """
INSERT INTO temp.ranges
SELECT coalesce(nullif(domain, '') || ':', '') || coalesce(value, text, '') AS name, max({{start}}, 0) AS begins,
    CASE WHEN {{is_open}} THEN NULL ELSE max(end, 0) END AS stop,
    globalTid, {{endGlobalTid}} IS NOT NULL, 0, start < 0 OR {{is_open}}
FROM NVTX_EVENTS
LEFT JOIN StringIds ON StringIds.id = textId
LEFT JOIN temp.domains ON domains.id = domainId AND domains.pid = {pid}
WHERE eventType IN ({types})
ORDER BY begins, stop IS NOT NULL, stop DESC, NVTX_EVENTS.rowid
""".format(pid=pid_in("globalTid"), types=RANGE_TYPES)

_CREATE_DOMAINS = "CREATE TEMP TABLE domains (id INTEGER, pid INTEGER, domain, PRIMARY KEY (id, pid))"
_CREATE_RANGES = "CREATE TEMP TABLE ranges (name, start, stop, globalTid, changes_thread, is_warmup, is_open)"


def _prepare(export: Export, end: CaptureEnd) -> None:
    """Leaves the ranges in temp.ranges, each after those that enclose it."""
    fill = _FILL_RANGES.format(endGlobalTid=export.column("NVTX_EVENTS", "endGlobalTid"), **end.columns())
    for statement in (_CREATE_DOMAINS, _NVTX_DOMAINS, _CREATE_RANGES, fill):
        export.rows(statement)
    end.end_open_ranges()


# For showing what happened when. Statistics are of whole calls.
WITH_OPEN_CALLS = f"SELECT name, start, stop, {ON_THREAD} FROM temp.ranges WHERE NOT is_warmup"
RANGES = Events("NVTX_EVENTS", WITH_OPEN_CALLS + " AND NOT is_open", _prepare)
