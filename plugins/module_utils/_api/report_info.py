# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a report, stream or export is, found without any profiler."""

import os

from .._formats.reports import damage, identify, viewer_for
from .._records.finding import Refusal, bad_input, finding
from .._typing import Json


def report_info(path: str) -> Json:
    """The result of the module report_info."""
    if not os.path.isfile(path):
        raise bad_input("{} {}.".format(path, "is not a file" if os.path.exists(path) else "does not exist"))
    info = identify(path)
    result: Json = {
        "format": info.format,
        "version": info.version,
        "viewer": viewer_for(info.version),
        "complete": info.complete,
        "findings": damage(path, info),
    }
    if info.complete and info.format == "sqlite":
        result.update(_read_export(path))
    elif info.complete and info.format == "qdstrm":
        message = "This is a raw stream. Only the importer of nsys {} can make a report of it."
        remedy = "Run boardlab.nsight.inspect on it, which gets that importer and converts the stream."
        message = message.format(info.version or "of its own version")
        result["findings"] = [finding("importer_missing", message, severity="warning", remedy=remedy)]
    elif info.complete and info.format == "ncu-rep" and not info.results:
        result["findings"] = [finding("no_kernels", "The report holds no kernel.", severity="warning")]
    return result


def _read_export(path: str) -> Json:
    try:
        from .._tools.nsys.contents import read_export
    except ImportError:
        message = "This Python has no sqlite3 module, so the export was not read."
        return {"findings": [finding("unverified", message, remedy="Run the module on the controller.")]}
    try:
        contents = read_export(path)
    except Refusal as refusal:
        codes = {item["code"] for item in refusal.findings}
        format_name = None if "unknown_format" in codes else "sqlite"
        return {"format": format_name, "complete": False, "findings": refusal.findings}
    return {
        "version": contents.exporter_version,
        "summary": contents.summary.document(),
        "findings": contents.remarks(),
    }
