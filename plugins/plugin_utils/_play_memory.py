# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the hosts of one play share, in a folder that lasts as long as the command does.

`run_once` cannot serve: it follows the first host's `when`, runs again for each batch,
and is ignored by the free strategy.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from ..module_utils._files import locked
from ..module_utils._typing import Json


class PlayMemory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def shared(self, name: str) -> Iterator[Json]:
        """A document that the caller may change. Other hosts wait meanwhile."""
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{name}.json"
        with locked(f"{path}.lock"):
            document = json.loads(path.read_text()) if path.exists() else {}
            yield document
            path.write_text(json.dumps(document))
