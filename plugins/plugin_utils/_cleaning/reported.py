# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notes where a report holds a secret of its job that no other file has, so that share can mask it later.

As the manifest's other places do, that tells nothing to someone who does not have the report.
"""

from __future__ import annotations

from pathlib import Path
from typing import cast

from ...module_utils._records.manifest import Manifest
from ...module_utils._secrets.known import Secrets
from ...module_utils._spool.hiding import HIDDEN, add_secrets_of, secrets_of_job
from ...module_utils._typing import Json
from .cleaner import ReportCleaner
from .nsys_export import ExportCleaner
from .wire import as_text

# Each is a file, the number of one of its unpacked parts, an offset and a length.
_REPORTED = "reported"


def note_reported(manifest: Manifest, job: Json, folder: Path, name: str, cleaner: ReportCleaner) -> None:
    if HIDDEN not in manifest or isinstance(cleaner, ExportCleaner):
        return
    placed = Secrets()
    add_secrets_of(placed, manifest, str(folder))
    values = {*secrets_of_job(job, manifest).values} - {*placed.values}
    wanted = {value.encode("utf-8", "surrogateescape") for value in values}
    for number, data in enumerate(cleaner.unpacked(folder / name) if wanted else ()):
        for value in sorted(value for value in wanted if value in data):
            cast(Json, manifest)[HIDDEN].setdefault(_REPORTED, []).append([name, number, data.find(value), len(value)])
            wanted.remove(value)


def add_reported(secrets: Secrets, manifest: Manifest, name: str, cleaner: ReportCleaner) -> None:
    places = [place[1:] for place in cast(Json, manifest).get(HIDDEN, {}).get(_REPORTED, ()) if place[0] == name]
    for number, data in enumerate(cleaner.unpacked(cleaner.source) if places else ()):
        secrets.add_known(as_text(data[offset : offset + size]) for part, offset, size in places if part == number)
