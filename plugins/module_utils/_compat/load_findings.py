# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns the loader's problems into a few findings: one for each cause, with the capabilities that it costs."""

import os
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from .._diagnosis.packages import provider
from .._elf.loader import ARCHITECTURE, DAMAGED, LIBRARY, SYMBOL, VERSION, Problem
from .._records.finding import Finding, finding
from .._versions import version_key
from .._wording import listed

_CODES = {
    ARCHITECTURE: "wrong_architecture",
    DAMAGED: "damaged_binary",
    LIBRARY: "library_missing",
    SYMBOL: "symbol_missing",
}
_SEVERITIES = ("error", "warning", "info")
_EVIDENCE_LINES = 12


class Checked(NamedTuple):
    """One file that was loaded, what went wrong, and how much that matters."""

    name: str
    problems: List[Problem]
    blocks: Sequence[str]
    severity: str


class System(NamedTuple):
    arch: Optional[str]
    glibc: Optional[str]


def findings_of(checked: Iterable[Checked], system: System) -> List[Finding]:
    groups: Dict[Tuple[int, str], List[Checked]] = {}
    for file in checked:
        causes = _root_problems(file.problems)
        for code in sorted({_code(problem) for problem in causes}):
            share = file._replace(problems=[problem for problem in causes if _code(problem) == code])
            groups.setdefault((_SEVERITIES.index(file.severity), code), []).append(share)
    return [_finding(code, files, system) for (_, code), files in sorted(groups.items())]


def _root_problems(problems: List[Problem]) -> List[Problem]:
    """The symbols of a missing library or version are missing too, which tells nothing more."""
    libraries_missing = any(problem.kind == LIBRARY for problem in problems)
    versions = {problem.name for problem in problems if problem.kind == VERSION}
    return [
        problem
        for problem in problems
        if problem.kind != SYMBOL
        or problem.name.endswith("@GLIBC_PRIVATE")
        or not (libraries_missing or problem.name.partition("@")[2] in versions)
    ]


def _code(problem: Problem) -> str:
    if problem.kind != VERSION:
        return _CODES[problem.kind]
    if problem.name.startswith("GLIBC_"):
        return "glibc_too_old"
    return "libstdcxx_too_old" if problem.name.startswith(("GLIBCXX_", "CXXABI_", "GCC_")) else "symbol_missing"


def _finding(code: str, files: List[Checked], system: System) -> Finding:
    problems = list(dict.fromkeys(problem for file in files for problem in file.problems))
    message, remedy = _explain(code, listed(file.name for file in files), problems, system)
    blocks = sorted({capability for file in files for capability in file.blocks})
    severity = files[0].severity
    if severity == "info":
        message += " Profiling does not depend on {}.".format("it" if len(files) == 1 else "them")
        remedy = "Nothing is needed, unless you use the feature that the file serves."
    elif blocks:
        message += " This {} {}.".format("costs" if severity == "error" else "may cost", listed(blocks, len(blocks)))
    lines = [_loader_line(problem) for problem in problems[:_EVIDENCE_LINES]]
    if len(problems) > len(lines):
        lines.append("and {} more".format(len(problems) - len(lines)))
    return finding(code, message, severity=severity, blocks=blocks, evidence="\n".join(lines), remedy=remedy)


def _explain(code: str, files: str, problems: List[Problem], system: System) -> Tuple[str, Optional[str]]:
    """The message, and a remedy where there is a better one than the code's."""
    names = [problem.name for problem in problems]
    if code == "wrong_architecture":
        return "{}: built for {}, but the board is {}.".format(files, listed(names), system.arch), None
    if code == "damaged_binary":
        return "{}: not a whole, readable ELF file.".format(files), None
    if code == "library_missing":
        return "{} cannot load without {}.".format(files, listed(names, 6)), _install_advice(names)
    if code == "symbol_missing":
        private = any(name.endswith("@GLIBC_PRIVATE") for name in names)
        glibc = " The build uses internals of an older glibc than the board's {}.".format(system.glibc or "own")
        message = "{} cannot load: no library defines {}.{}".format(files, listed(names), glibc if private else "")
        return message, None if private else "Install a build made for this system, or upgrade the library concerned."
    newest = max(problems, key=lambda problem: _number(problem.name))
    series = newest.name.rpartition("_")[0] + "_"
    offered = max((name for name in newest.offered if name.startswith(series)), key=_number, default="none of them")
    has = "glibc {}".format(system.glibc) if code == "glibc_too_old" and system.glibc else offered
    return "{} cannot load without {} from {}; the board has {}.".format(files, newest.name, newest.library, has), None


def _number(version: str) -> Tuple[int, ...]:
    return version_key(version.rpartition("_")[2])


def _install_advice(libraries: List[str]) -> str:
    sources = {library: provider(library) for library in libraries}
    named = [source for source in sources.values() if source]
    unnamed = [library for library, source in sources.items() if not source]
    advice = ["On the board, install {}.".format(listed(named, len(named)))] if named else []
    if unnamed:
        advice.append("No package is known for {}: try apt-file search, or a complete build.".format(listed(unnamed)))
    return " ".join(advice)


def _loader_line(problem: Problem) -> str:
    """In the loader's own words, which are the ones that people search for."""
    file = os.path.basename(problem.file)
    if problem.kind == LIBRARY:
        return "{}: {}: cannot open shared object file".format(file, problem.name)
    if problem.kind == VERSION:
        return "{}: version `{}' not found (required by {})".format(problem.library, problem.name, file)
    if problem.kind == SYMBOL:
        return "{}: undefined symbol: {}".format(file, problem.name.replace("@", ", version "))
    return "{}: {}".format(file, problem.name)
