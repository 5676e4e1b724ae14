# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables of the share playbook."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._records.finding import bad_input
from . import coerce
from .inspection import InspectSettings
from .results import CandidateSettings
from .variable import Variable


def _files(value: object, name: str) -> list[Path]:
    """As inspect reads them. An empty text is refused: it is more likely an unset shell variable than a wish."""
    return [] if value == [] else InspectSettings({"nsight_files": value}).files


def _archive(value: object, name: str) -> Path:
    path = coerce.controller_path(value, name)
    if not path.name.lower().endswith((".tar.gz", ".tgz")) or path.is_dir():
        raise bad_input(f"{name} must name a .tar.gz file, not {path}.", "Give a name such as for-support.tar.gz.")
    return path


class ShareSettings(CandidateSettings):
    files = Variable(_files, [], "Files, folders or patterns to pack in place of a run.")
    share_file = Variable(_archive, "nsight-share.tar.gz", "The archive to write. Its name ends in C(.tar.gz).")
