# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the controller remembers of one board between plays, in the results folder."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Collection, Iterator
from pathlib import Path

from ...module_utils._files import locked, read_rebuildable, write_json
from ...module_utils._typing import Json
from .layout import make_private

_FOLDER = ".boards"


def read_notes(results_dir: Path, host: str) -> Json:
    """`timers` holds job names by project, and `batches` what was decided about the dates of recent batches."""
    return {"timers": {}, "batches": {}, **(read_rebuildable(str(_path(results_dir, host))) or {})}


@contextlib.contextmanager
def changing_notes(results_dir: Path, host: str) -> Iterator[Json]:
    make_private(results_dir)
    make_private(results_dir / _FOLDER)
    with locked(str(results_dir / _FOLDER)):
        notes = read_notes(results_dir, host)
        yield notes
        write_json(str(_path(results_dir, host)), notes)


def expected_timers(results_dir: Path, host: str, project: str) -> list[str]:
    return list(read_notes(results_dir, host)["timers"].get(project, []))


def note_timers(results_dir: Path, host: str, project: str, names: Collection[str]) -> None:
    if set(names) != set(expected_timers(results_dir, host, project)):
        with changing_notes(results_dir, host) as notes:
            notes["timers"][project] = sorted(names)


def _path(results_dir: Path, host: str) -> Path:
    return results_dir / _FOLDER / f"{hashlib.sha256(host.encode()).hexdigest()[:16]}.json"
