# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes away all that the collection put on a board."""

import contextlib
import os
from typing import List

from .._paths import SYSTEM, Paths, resolve
from .._records.finding import Finding, Refusal, finding
from .._runner.recovery import recover_all
from .._spool.spool import FOLDERS, Spool, discard_tree, own_spool
from .._store.removal import builds_of, remove_all, remove_tools
from .._store.store import Store
from .._timers import timers, units
from .._tools.registry import TOOLS
from .._typing import TypedDict
from .build_state import builds_in_use


class Removed(TypedDict):
    removed: List[str]
    findings: List[Finding]


def remove(paths: Paths, discard_results: bool, check_mode: bool) -> Removed:
    """It refuses before it removes anything."""
    paths = resolve(paths)
    spool = own_spool(paths)
    if spool.exists() and not check_mode:
        recover_all(spool)
    _refuse_if_needed(spool, discard_results)
    names = [schedule["name"] for schedule in spool.stored_schedules()]
    removed = [units.timer_name(name) for name in names] + [spool.folder] * spool.exists()
    if spool.exists() and not check_mode:
        timers.drop(spool, names)
        # The folder may hold more than ours. It exists for as long as batches does, so that goes last.
        for name in sorted(FOLDERS, reverse=True):
            discard_tree(os.path.join(spool.folder, name))
        with contextlib.suppress(OSError):
            os.rmdir(spool.folder)
    return {"removed": removed + remove_all(paths, check_mode), "findings": _left_for_root()}


def remove_builds(paths: Paths, tools: List[str], check_mode: bool) -> Removed:
    """With no tool named, all that setup did is undone."""
    paths = resolve(paths)
    store = Store(paths["prefix"])
    needed = set(builds_in_use(paths["spool"])) & set(map(store.folder, builds_of(store, tools or TOOLS)))
    if needed:
        remedy = "Take the job's schedule away and run boardlab.nsight.schedule, or run boardlab.nsight.remove."
        raise Refusal(finding("board_busy", "A timer or a running job uses {}.".format(min(needed)), remedy=remedy))
    removed = remove_tools(paths, tools, check_mode) if tools else remove_all(paths, check_mode)
    return {"removed": removed, "findings": []}


def _refuse_if_needed(spool: Spool, discard_results: bool) -> None:
    if any(batch.is_running() for batch in spool.batches()):
        raise Refusal(finding("board_busy", "A job is running.", remedy="Run boardlab.nsight.collect, which waits."))
    waiting = sum(len(batch.waiting_results()) or not batch.progress()["done"] for batch in spool.batches())
    if waiting and not discard_results:
        raise Refusal(finding("uncollected_results", "{} result(s) wait in {}.".format(waiting, spool.folder)))


def _left_for_root() -> List[Finding]:
    left = [path for path in (SYSTEM["prefix"], SYSTEM["spool"]) if os.geteuid() != 0 and os.path.exists(path)]
    return [finding("needs_privileges", path + " is root's, and stays.", severity="warning") for path in left]
