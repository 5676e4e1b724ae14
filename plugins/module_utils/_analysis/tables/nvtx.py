# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""NVTX ranges, each named with its domain."""

from .table import ON_THREAD, Events, TimingTable

_NVTX_RANGES = "59, 60, 70, 71"


_NVTX_DOMAIN_CREATED = 75


_NVTX_DOMAINS = """
INSERT OR IGNORE INTO temp.domains
SELECT domainId, (globalTid >> 24) & 0xFFFFFF, coalesce(value, text)
FROM NVTX_EVENTS LEFT JOIN StringIds ON StringIds.id = textId WHERE eventType = {}
""".format(_NVTX_DOMAIN_CREATED)


# A range that never closed ends with the last NVTX event.
_NVTX = """
SELECT coalesce(nullif(domain, '') || ':', '') || coalesce(value, text, '') AS name, start,
    coalesce(end, (SELECT max(coalesce(end, start)) FROM NVTX_EVENTS)) AS stop, {}
FROM NVTX_EVENTS
LEFT JOIN StringIds ON StringIds.id = textId
LEFT JOIN temp.domains ON domains.id = domainId AND domains.pid = (globalTid >> 24) & 0xFFFFFF
WHERE eventType IN ({})
""".format(ON_THREAD, _NVTX_RANGES)

_CREATE_DOMAINS = "CREATE TEMP TABLE IF NOT EXISTS domains (id INTEGER, pid INTEGER, domain, PRIMARY KEY (id, pid))"
_EVENTS = (Events("NVTX_EVENTS", _NVTX, (_CREATE_DOMAINS, _NVTX_DOMAINS)),)

NVTX = TimingTable("nvtx", "NVTX ranges", "NVTX range", "range", _EVENTS, satisfies="nvtx")
