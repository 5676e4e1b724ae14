# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes away what setup put on a board, and nothing else."""

import contextlib
import os
from typing import List

from .._files import locked, remove_file, remove_tree
from .._paths import Paths
from .._tools.registry import TOOLS
from .libraries import remove_packages
from .links import give_back
from .store import Store, link_target
from .system import UNCHANGED, change_settings


def remove_all(paths: Paths, check_mode: bool) -> List[str]:
    """Returns what was removed, or would be. The paths are resolved already."""
    store = Store(paths["prefix"])
    if not os.path.isdir(store.books):
        return []
    with locked(store.books):
        journal, names = store.journal(), store.names()
        # Reading the records refuses those of a newer release, before anything is touched.
        store.records()
        removed = journal["links"] + [store.folder(name) for name in names]
        removed += change_settings(store, UNCHANGED, check_mode) + remove_packages(store, check_mode)
        if not check_mode:
            _remove_builds(store, journal["links"], names)
            for folder in sorted(journal["folders"], reverse=True):
                # One that has gained other things stays.
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
    return removed or [store.books]


def _remove_builds(store: Store, links: List[str], names: List[str]) -> None:
    for link in links:
        give_back(store, link)
    for tool in TOOLS:
        if (link_target(store.pointer(tool)) or "").startswith(tool + "-"):
            remove_file(store.pointer(tool))
    for name in names:
        store.delete(name)
    remove_tree(store.books)
