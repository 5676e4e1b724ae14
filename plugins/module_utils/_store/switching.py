# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Makes an installed build the one in use, and prunes the others."""

import os
from typing import Callable, List

from .._paths import Paths
from .._records.build import InstalledBuild
from .._records.finding import Refusal, finding
from .links import relink
from .store import Store, link_target, replace_link

# From a spool's folder, the folders of the builds that its timers and running jobs need.
BuildsInUse = Callable[[str], List[str]]


def activate(
    store: Store, paths: Paths, record: InstalledBuild, keep: int, in_use: BuildsInUse, check_mode: bool
) -> List[str]:
    tool, name = record["install"]["tool"], record["name"]
    changes = []
    if link_target(store.pointer(tool)) != name:
        check_pointer(store, tool)
        changes.append("switched to it")
        if not check_mode:
            store.note(history=[*(other for other in store.journal()["history"] if other != name), name])
            replace_link(store.pointer(tool), name)
    changes += relink(store, paths["link_dir"], tool, check_mode)
    for surplus in _surplus(store, paths["spool"], record, keep, in_use):
        changes.append("pruned " + surplus)
        if not check_mode:
            store.delete(surplus)
    return changes


def check_pointer(store: Store, tool: str) -> None:
    pointer = store.pointer(tool)
    if os.path.lexists(pointer) and not (link_target(pointer) or "").startswith(tool + "-"):
        remedy = "Move it away, or choose another nsight_prefix."
        raise Refusal(finding("link_blocked", "{} is not the collection's.".format(pointer), remedy=remedy))


def _surplus(store: Store, spool: str, record: InstalledBuild, keep: int, in_use: BuildsInUse) -> List[str]:
    """The builds past the `keep` last used, less those that a timer or a running job needs."""
    history = store.journal()["history"]
    others = [name for name in store.names() if name.startswith(record["install"]["tool"] + "-")]
    others = [name for name in others if name != record["name"]]
    others.sort(key=lambda name: history.index(name) if name in history else -1, reverse=True)
    surplus = others[keep - 1 :]
    needed = in_use(store.place(spool)) if surplus else []
    return [name for name in surplus if store.on_board(name) not in needed]
