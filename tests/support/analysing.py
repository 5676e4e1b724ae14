"""Takes an export or a result's folder along the way that a job's goes: from the board's end to the summary."""

import tempfile
from pathlib import Path

from ansible_collections.boardlab.nsight.plugins.module_utils._formats.export import open_export
from ansible_collections.boardlab.nsight.plugins.module_utils._formats.slim_export import write_slim_export
from ansible_collections.boardlab.nsight.plugins.module_utils._records.manifest import read_manifest
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.nsys.expectations import held_by
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import reader_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.export import analyse_export
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.result import unpacked
from ansible_collections.boardlab.nsight.plugins.plugin_utils._jobs.finishing import analyse_here


def summary_of(export, folder=None, **inputs):
    """By way of the slim export."""
    with tempfile.TemporaryDirectory() as scratch:
        with open_export(str(export)) as opened:
            write_slim_export(opened, f"{scratch}/slim.gz")
        with unpacked(Path(scratch, "slim.gz")) as plain:
            return analyse_export(plain, inputs, folder and Path(folder))


def held_in(export):
    with open_export(str(export)) as opened:
        return held_by(opened)


def finish(tool, folder, install, request):
    """The findings of both ends. `request` holds the reader's options and the inputs of the analysis."""
    findings = reader_of(tool).finish(str(folder), install, request)
    manifest = read_manifest({"status": "ok", "tool": {"name": tool}, "analysis_inputs": request})
    manifest["findings"] = findings
    analyse_here(Path(folder), manifest)
    return manifest["findings"]
