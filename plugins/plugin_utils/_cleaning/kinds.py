# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which cleaner a file takes."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._formats.reports import FileInfo
from ...module_utils._secrets.known import Secrets
from .cleaner import ReportCleaner
from .ncu_report import NcuCleaner
from .nsys_report import NsysCleaner

_CLEANERS: dict[str, type[ReportCleaner]] = {"nsys-rep": NsysCleaner, "qdrep": NsysCleaner, "ncu-rep": NcuCleaner}
_UNCLEANABLE = {
    None: "it is in none of the profilers' formats",
    "qdstrm": "it is a raw stream, and only a report that was converted from one can be cleaned",
    "sqlite": "it is a database, and an export can be made again from the cleaned report",
}


def cleaner_of(path: Path, info: FileInfo, secrets: Secrets, for_others: bool = False) -> ReportCleaner:
    """Raises one of `UNEXPECTED` for a file that cannot be cleaned."""
    if info.format in _UNCLEANABLE:
        raise ValueError(_UNCLEANABLE[info.format])
    if not info.complete:
        raise ValueError("it is not whole")
    return _CLEANERS[str(info.format)](path, secrets, for_others)
