# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Imports, verifies and summarises on the controller what a board did not."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._records.manifest import Manifest, set_findings
from ...module_utils._spool.recorder import checksums
from ...module_utils._tools.registry import reader_of
from .._builds.local import local_install
from .._config.builds import BuildSettings


def finish_here(folder: Path, manifest: Manifest, given: Mapping[str, Any]) -> None:
    """The manifest is brought up to date."""
    unfinished, tool = manifest.pop("unfinished"), manifest["tool"]
    # A stream needs the importer of its own version; a report opens in any later one.
    install = local_install(BuildSettings(given), tool["name"], tool["version"], exact=any(folder.glob("*.qdstrm")))
    if install is None and unfinished["tried"]:
        return
    reader = reader_of(tool["name"])
    set_findings(manifest, unfinished["findings"] + reader.finish(str(folder), install, unfinished["request"]))
    manifest["viewer"] = reader.viewer_needed(str(folder))
    manifest["files"] = checksums(str(folder))
