# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes a spool away, and leaves whatever else lies in its folders."""

import contextlib
import os
from typing import Iterable, List

from .._files import remove_file
from .._paths import PERSONAL, SYSTEM, expand
from . import uploads
from .folders import names_like
from .handover import clear_outbox
from .spool import FOLDERS, MARKER, RUNNER_NAME, Spool

# What write_atomically leaves when it is killed.
_UNFINISHED = r".+\.[0-9a-f]{8}\.tmp"


def dismantle(spool: Spool) -> List[str]:
    """Returns what had to stay of the collection's own. The timers are gone already."""
    # The marker keeps the spool known while its folders go, and is the last to go itself.
    spool.create()
    kept = [left for batch in spool.batches() for left in batch.discard()]
    clear_outbox(spool, "")
    files = [os.path.join(spool.runners, name) for name in names_like(spool.runners, RUNNER_NAME)]
    for kind in ("incoming", "files", "used"):
        files += uploads.stored_files(spool, kind)
    files.append(uploads.placed_path(spool))
    for folder in (spool.folder, spool.schedules, spool.uploads, os.path.join(spool.uploads, "used")):
        files += [os.path.join(folder, name) for name in names_like(folder, _UNFINISHED)]
    for path in files:
        remove_file(path)
    if not kept:
        made = spool.marker()["made"] + [expand(paths["spool"]) for paths in (SYSTEM, PERSONAL)]
        _remove_if_empty(
            os.path.join(spool.folder, name) for name in ("uploads/incoming", "uploads/files", "uploads/used", *FOLDERS)
        )
        _remove_if_empty([spool.left_artifacts])
        remove_file(os.path.join(spool.folder, MARKER))
        _remove_if_empty(sorted((path for path in made if (spool.folder + "/").startswith(path + "/")), reverse=True))
    return kept


def _remove_if_empty(folders: Iterable[str]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            os.rmdir(folder)
