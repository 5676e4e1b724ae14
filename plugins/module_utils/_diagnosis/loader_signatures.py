# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The failures of the dynamic loader, which any tool's output may show."""

from .signature import VERSION, Signature

# The loader starts its messages with a path. Matching from the words after it keeps the search linear.
LOADER = (
    Signature(
        "glibc_too_old",
        r"version [`'\"\u2018]GLIBC_(?P<version>"
        + VERSION
        + r")['\"\u2019] not found(?: \(required by (?:[^)\n]{0,400}/)?"
        r"(?P<file>[^)/\n]{1,120})\))?",
        "{file} needs glibc {version}, which is newer than this system's.",
        "Install a build made for this release of the OS, or upgrade the OS; never replace glibc by hand. "
        "What does not use this file still works.",
    ),
    Signature(
        "libstdcxx_too_old",
        r"version [`'\"\u2018](?P<version>(?:GLIBCXX|CXXABI)_" + VERSION + r")['\"\u2019] not found"
        r"(?: \(required by (?:[^)\n]{0,400}/)?(?P<file>[^)/\n]{1,120})\))?",
        "{file} needs {version}, which this system's libstdc++ lacks.",
        "Install a build made for this release of the OS, or a newer libstdc++6.",
    ),
    Signature(
        "symbol_missing",
        r"(?:undefined symbol:|symbol) (?P<symbol>\w{1,200}),? version GLIBC_PRIVATE",
        "{file} needs {symbol}, a private symbol that this system's glibc does not have: the glibc is too new for it.",
        "Install a newer build of the profiler. Until then, leave osrt out of trace.",
    ),
    Signature(
        "symbol_missing",
        r"undefined symbol: (?P<symbol>\w{1,200})\b(?!, version GLIBC_PRIVATE)",
        "{file} needs the symbol {symbol}, which no loaded library has.",
        "Check LD_LIBRARY_PATH for libraries of another version, and run boardlab.nsight.doctor.",
    ),
    Signature(
        "library_missing",
        r"error while loading shared libraries: (?:[^:\n]{0,400}/)?(?P<library>[\w.+-]{1,120})",
        "{file} could not load {library}.",
        "{get_library} If it is one of the profiler's own files, install the profiler with boardlab.nsight.setup, "
        "which sets the library path.",
    ),
    Signature(
        "library_missing",
        r"\b(?P<library>lib[\w.+-]{1,120}): cannot open shared object file",
        "{library} could not be loaded.",
        "{get_library} If it is installed, add its folder to LD_LIBRARY_PATH in the job's env.",
    ),
)
