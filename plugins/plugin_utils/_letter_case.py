# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Mac's disk takes names that differ only in case for one."""

from __future__ import annotations

import os
from pathlib import Path


def twin_of(path: Path) -> str | None:
    """The other name under which the disk already holds this path, if it does."""
    names = os.listdir(path.parent) if os.path.lexists(path) else [path.name]
    return (
        None if path.name in names else next((name for name in names if name.casefold() == path.name.casefold()), None)
    )
