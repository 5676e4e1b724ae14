# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a report, stream or export is, found without any profiler."""

import contextlib
import os
import tempfile
from typing import List, Optional

from .._deletion import remove_tree
from .._formats.reports import damage, identify, viewer_for
from .._records.finding import Finding, Refusal, bad_input, finding
from .._tools.nsys.expectations import remarks
from .._typing import TypedDict


class ReportInfo(TypedDict, total=False):
    format: Optional[str]
    version: Optional[str]
    viewer: Optional[str]
    complete: bool
    findings: List[Finding]
    # A slim copy of an export, for the caller to fetch and to drop.
    copy: str


def report_info(path: str, copies: bool = False) -> ReportInfo:
    """The result of the module report_info, but for the summary."""
    path = os.path.expanduser(os.path.expandvars(path))
    if not os.path.isfile(path):
        raise bad_input("{} {}.".format(path, "is not a file" if os.path.exists(path) else "does not exist"))
    info = identify(path)
    result: ReportInfo = {
        "format": info.format,
        "version": info.version,
        "viewer": viewer_for(info.version),
        "complete": info.complete,
        "findings": damage(path, info),
    }
    if info.complete and info.format == "sqlite":
        _read_export(path, result, copies)
    elif info.complete and info.format == "qdstrm":
        message = "This is a raw stream. Only the importer of nsys {} can make a report of it."
        remedy = "Run boardlab.nsight.inspect on it, which gets that importer and converts the stream."
        message = message.format(info.version or "of its own version")
        result["findings"] = [finding("importer_missing", message, severity="warning", remedy=remedy)]
    elif info.complete and info.format == "ncu-rep" and not info.results:
        result["findings"] = [finding("no_kernels", "The report holds no kernel.", severity="warning")]
    return result


def _read_export(path: str, result: ReportInfo, copies: bool) -> None:
    try:
        from .._formats.export import open_export
        from .._formats.slim_export import write_slim_export
    except ImportError:
        message = "This Python has no sqlite3 module, so the export was not read."
        result["findings"] = [finding("unverified", message, remedy="Run the module on the controller.")]
        return
    try:
        with open_export(path) as export, contextlib.ExitStack() as undo:
            result["version"], result["findings"] = export.exporter_version(), remarks(export)
            if copies:
                copy = os.path.join(tempfile.mkdtemp(prefix="nsight-export-"), "export.gz")
                undo.callback(drop_copy, copy)
                write_slim_export(export, copy)
                undo.pop_all()
                result["copy"] = copy
    except Refusal as refusal:
        result["complete"], result["findings"] = False, refusal.findings
        if any(item["code"] == "unknown_format" for item in refusal.findings):
            result["format"] = None


def drop_copy(copy: str) -> None:
    remove_tree(os.path.dirname(copy))
