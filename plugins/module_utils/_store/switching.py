# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Makes an installed build the one in use, and prunes the others."""

import os
from typing import List

from .._findings.model import Refusal, finding
from .._paths import Paths, resolve
from .links import relink
from .store import Record, Store, link_target, replace_link


def switch(paths: Paths, name: str, keep: int) -> List[str]:
    """Returns what changed."""
    paths = resolve(paths)
    store = Store(paths["prefix"])
    with store.changing():
        record = store.record(name)
        if not record:
            raise Refusal(finding("not_installed", "{} was removed while setup ran.".format(store.folder(name))))
        return settle(store, paths, record, keep, check_mode=False)


def settle(store: Store, paths: Paths, record: Record, keep: int, check_mode: bool) -> List[str]:
    tool, name = record["install"]["tool"], record["name"]
    changes = []
    if link_target(store.pointer(tool)) != name:
        check_pointer(store, tool)
        changes.append("switched to it")
        if not check_mode:
            store.note(history=[*(other for other in store.journal()["history"] if other != name), name])
            replace_link(store.pointer(tool), name)
    changes += relink(store, paths["link_dir"], tool, check_mode)
    for surplus in _surplus(store, paths["spool"], record, keep):
        changes.append("pruned " + surplus)
        if not check_mode:
            store.delete(surplus)
    return changes


def check_pointer(store: Store, tool: str) -> None:
    pointer = store.pointer(tool)
    if os.path.lexists(pointer) and not (link_target(pointer) or "").startswith(tool + "-"):
        remedy = "Move it away, or choose another nsight_prefix."
        raise Refusal(finding("link_blocked", "{} is not the collection's.".format(pointer), remedy=remedy))


def _surplus(store: Store, spool: str, record: Record, keep: int) -> List[str]:
    """The builds past the `keep` last used, less those that a timer or a running job needs."""
    history = store.journal()["history"]
    others = [name for name in store.names() if name.startswith(record["install"]["tool"] + "-")]
    others = [name for name in others if name != record["name"]]
    others.sort(key=lambda name: history.index(name) if name in history else -1, reverse=True)
    surplus = others[keep - 1 :]
    if not surplus:
        return []
    from .._runner.spool import builds_in_use

    in_use = builds_in_use(spool)
    return [name for name in surplus if store.folder(name) not in in_use]
