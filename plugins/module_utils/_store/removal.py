# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes away what setup put on a board, and nothing else."""

import contextlib
import os
from typing import Iterable, List

from .._deletion import remove_tree
from .._files import locked, remove_file
from .._paths import Paths
from .._tools.registry import TOOLS, layout_of
from .libraries import remove_packages
from .links import command_path, give_back, link_path
from .store import Store, link_target, store_of
from .system import UNCHANGED, change_settings


def remove_all(paths: Paths, check_mode: bool) -> List[str]:
    """Returns what was removed, or would be."""
    store = store_of(paths)
    if not os.path.isdir(store.records_dir):
        return []
    with locked(store.records_dir):
        journal, names = store.journal(), store.names()
        # Reading the records refuses those of a newer release, before anything is touched.
        store.records()
        # The journal may be damaged.
        usual = [(link_path(paths["link_dir"], tool) or "", command_path(store, tool)) for tool in TOOLS]
        journal["links"] = sorted(
            {
                *journal["links"],
                *(link for link, command in usual if link and link_target(store.place(link)) == command),
            }
        )
        removed = [store.place(link) for link in journal["links"]] + [store.folder(name) for name in names]
        removed += change_settings(store, UNCHANGED, check_mode) + remove_packages(store, check_mode)
        if not check_mode:
            _remove_builds(store, TOOLS, journal["links"], names)
            remove_tree(store.records_dir)
            for folder in sorted(journal["folders"], reverse=True):
                # One that has gained other things stays.
                with contextlib.suppress(OSError):
                    os.rmdir(store.place(folder))
    return removed or [store.records_dir]


def remove_tools(paths: Paths, tools: List[str], check_mode: bool) -> List[str]:
    """As `remove_all`, for the builds and commands of some tools."""
    store = store_of(paths)
    names = builds_of(store, tools)
    commands = [layout_of(tool).command_name for tool in tools]
    links = [link for link in store.journal()["links"] if os.path.basename(link) in commands]
    if (names or links) and not check_mode:
        with store.changing():
            _remove_builds(store, tools, links, names)
    return [store.place(link) for link in links] + [store.folder(name) for name in names]


def builds_of(store: Store, tools: Iterable[str]) -> List[str]:
    return [name for name in store.names() if name.partition("-")[0] in tools]


def _remove_builds(store: Store, tools: Iterable[str], links: List[str], names: List[str]) -> None:
    for link in links:
        give_back(store, link)
    for tool in tools:
        if (link_target(store.pointer(tool)) or "").startswith(tool + "-"):
            remove_file(store.pointer(tool))
    for name in names:
        store.delete(name)
