# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the hosts of one play share, in a folder that lasts as long as the command does.

`run_once` cannot serve: it follows the first host's `when`, runs again for each batch,
and is ignored by the free strategy.
"""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ..module_utils._files import locked

Value = TypeVar("Value")


class PlayMemory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def shared(self, name: str, new: Callable[[], Value]) -> Iterator[Value]:
        """A value that the caller may change. Other hosts wait meanwhile."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        path = self.folder / name
        with locked(f"{path}.lock"):
            # Only this command's own forks can have written it.
            value: Value = pickle.loads(path.read_bytes()) if path.exists() else new()
            yield value
            path.write_bytes(pickle.dumps(value))
