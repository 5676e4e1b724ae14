# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes away all that the collection put on a board."""

import os
from typing import List

from .._counting import counted
from .._paths import SYSTEM, Paths, resolve
from .._records.finding import Finding, Refusal, as_warnings, finding
from .._runner import board_power
from .._runner.recovery import recover_all
from .._spool.batch import left_behind
from .._spool.dismantling import dismantle
from .._spool.spool import Spool, all_spools, own_spool
from .._store.removal import builds_of, remove_all, remove_tools
from .._store.store import store_of
from .._timers import timers, units
from .._tools.registry import TOOLS
from .._typing import TypedDict
from .build_state import builds_in_use


class Removed(TypedDict):
    removed: List[str]
    findings: List[Finding]


def remove(paths: Paths, discard_results: bool, check_mode: bool) -> Removed:
    """It refuses before it removes anything. The builds stay for as long as another project has a spool here."""
    if paths.get("root"):
        return remove_builds(paths, [], check_mode)
    paths = resolve(paths)
    spool = own_spool(paths)
    if spool.exists() and not check_mode:
        recover_all(spool)
    _refuse_if_needed(spool, discard_results)
    names = spool.scheduled_names()
    answer: Removed = {"removed": [units.timer_name(spool, name) for name in names], "findings": _left_for_root()}
    _put_power_back(answer, check_mode)
    if spool.exists():
        answer["removed"].append(spool.folder)
        if not check_mode:
            timers.drop(spool, names)
            # A timer may have fired meanwhile.
            _refuse_if_needed(spool, discard_results)
            answer["findings"] += left_behind(dismantle(spool))
    if os.path.isdir(spool.left_artifacts) and os.listdir(spool.left_artifacts):
        message = "{} stays: it holds artifacts that never came home.".format(spool.left_artifacts)
        answer["findings"].append(finding("artifact_left", message))
    others = [other.project or "with no name" for other in all_spools(paths["spool"]) if other.folder != spool.folder]
    if others:
        message = "The builds stay, since the project {} uses this board too.".format(others[0])
        answer["findings"].append(finding("left_behind", message, remedy="They go with the last project's remove."))
    else:
        answer["removed"] += remove_all(paths, check_mode)
    return answer


def remove_builds(paths: Paths, tools: List[str], check_mode: bool) -> Removed:
    """With no tool named, all that setup did is undone."""
    paths = resolve(paths)
    store = store_of(paths)
    needed = set(builds_in_use(store.place(paths["spool"]))) & set(
        map(store.on_board, builds_of(store, tools or TOOLS))
    )
    if needed:
        remedy = "Take the job's schedule away and run boardlab.nsight.schedule, or run boardlab.nsight.remove."
        raise Refusal(finding("board_busy", "A timer or a running job uses {}.".format(min(needed)), remedy=remedy))
    removed = remove_tools(paths, tools, check_mode) if tools else remove_all(paths, check_mode)
    return {"removed": removed, "findings": []}


def _refuse_if_needed(spool: Spool, discard_results: bool) -> None:
    if any(batch.is_running() for batch in spool.batches()):
        remedy = "Run boardlab.nsight.collect, which waits for it, or boardlab.nsight.stop."
        raise Refusal(finding("board_busy", "A job is running.", remedy=remedy))
    waiting = sum(len(batch.waiting_results()) or not batch.progress()["done"] for batch in spool.batches())
    if waiting and not discard_results:
        message = "{} still holds {}.".format(spool.folder, counted(waiting, "result"))
        raise Refusal(finding("uncollected_results", message))


def _put_power_back(answer: Removed, check_mode: bool) -> None:
    """Its journal goes only once it is undone, or the next user would measure in the wrong mode unawares."""
    if os.geteuid() != 0:
        answer["findings"] += as_warnings(board_power.outstanding())
        return
    answer["removed"] += board_power.files()
    if not check_mode:
        failures = board_power.put_back()
        if failures:
            raise Refusal(*failures)
        board_power.forget_unit()


def _left_for_root() -> List[Finding]:
    left = [path for path in (SYSTEM["prefix"], SYSTEM["spool"]) if os.geteuid() != 0 and os.path.exists(path)]
    return [finding("needs_privileges", path + " is root's, and stays.", severity="warning") for path in left]
