# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Imports, verifies and summarises on the controller what a board did not."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._runner.results import checksums, verdict
from ...module_utils._tools.registry import reader_of
from ...module_utils._typing import Json
from .._builds.local import local_install
from .._settings.builds import BuildSettings


def finish_here(folder: Path, manifest: Json, given: Mapping[str, Any]) -> Json:
    """The manifest as it stands afterwards."""
    unfinished = manifest["unfinished"]
    finished = {key: value for key, value in manifest.items() if key != "unfinished"}
    tool = manifest["tool"]
    # A stream needs the importer of its own version; a report opens in any later one.
    install = local_install(BuildSettings(given), tool["name"], tool["version"], exact=any(folder.glob("*.qdstrm")))
    if install is None and unfinished["tried"]:
        return finished
    reader = reader_of(tool["name"])
    findings = unfinished["findings"] + reader.finish(str(folder), install, unfinished["request"])
    return {
        **finished,
        **verdict(findings),
        "viewer": reader.viewer_needed(str(folder)),
        "files": checksums(str(folder)),
    }
