# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""doctor.json: what doctor last found on each board."""

from __future__ import annotations

from ...module_utils._files import read_rebuildable
from ...module_utils._records.finding import CAPABILITIES, distinct
from ...module_utils._typing import Json
from .._task_result import TaskResult


def entry_of(result: TaskResult) -> Json:
    """A host's entry in doctor.json, also for one that could not be examined."""
    unknown = dict.fromkeys(CAPABILITIES, "unknown")
    blank: Json = {"board": None, "tools": [], "capabilities": unknown, "timers": [], "spool": None}
    return {**blank, **result.details.get("examined", {}), "findings": distinct(result.findings)}


def stored_hosts(path: str) -> dict[str, Json]:
    """Whatever is damaged is dropped, since doctor can tell it all again. A newer format is refused."""
    hosts = (read_rebuildable(path) or {}).get("hosts")
    fields = entry_of(TaskResult()).keys()
    stored = hosts.items() if isinstance(hosts, dict) else ()
    return {host: entry for host, entry in stored if isinstance(entry, dict) and fields <= entry.keys()}
