# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the files of a build will load on a board, before or after they are there."""

import os
from typing import Dict, List, Optional, Sequence

from .._board.identity import architecture, glibc_version
from .._elf.elf import Elf
from .._elf.loader import ARCHITECTURE, DAMAGED, Loader, Problem, Scope, unresolved
from .._elf.sysroot import Sysroot
from .._records.build import Install
from .._records.finding import Finding
from .._tools.layout import Part
from .._tools.registry import layout_of
from .._typing import Json
from .load_findings import Checked, System, findings_of


def describe(install: Install) -> Json:
    """What the build needs of any board. It runs nothing, so a controller of any kind can do it."""
    layout, loader = layout_of(install["tool"]), Loader(None)
    library_path = layout.library_path(install)
    parts = []
    for part in layout.parts(install):
        elf = loader.read(part.path)
        brought = _outside_needs(loader.load(part.path, elf, library_path)) if elf else None
        parts.append({"part": part._replace(path=os.path.basename(part.path))._asdict(), "brought": brought})
    return {"parts": parts, "findings": layout.check_contents(install)}


def check_needs(needs: Json, root: str = "/") -> List[Finding]:
    """Check what `describe` gave against this board."""
    files = Sysroot(root)
    loader, system = Loader(files), system_of(files)
    outcomes = {}
    for entry in needs["parts"]:
        part = Part(**{**entry["part"], "serves": tuple(entry["part"]["serves"])})
        given = {name: _restored(record) for name, record in (entry["brought"] or {}).items()}
        elf = given.pop("", None)
        outcomes[part] = _unloadable(part.path, elf, system)
        if elf and not outcomes[part]:
            scope = loader.load(part.path, elf, [], given)
            # The build's exports stayed behind, so the symbols of the board's own libraries cannot be judged.
            outcomes[part] = loader.problems(scope, [item for item in scope.objects if not os.path.isabs(item.path)])
    return findings_of(weigh(outcomes), system) + list(needs["findings"])


def check_install(install: Install, root: str = "/") -> List[Finding]:
    files, layout = Sysroot(root), layout_of(install["tool"])
    loader, system, library_path = Loader(files), system_of(files), layout.library_path(install)
    outcomes = {part: file_problems(loader, part.path, library_path, system) for part in layout.parts(install)}
    return findings_of(weigh(outcomes), system) + layout.check_contents(install)


def system_of(files: Sysroot) -> System:
    return System(architecture(files), glibc_version(files))


def file_problems(loader: Loader, path: str, library_path: Sequence[str], system: System) -> List[Problem]:
    elf = loader.read(path)
    problems = _unloadable(path, elf, system)
    return loader.problems(loader.load(path, elf, library_path)) if elf and not problems else problems


def weigh(outcomes: Dict[Part, List[Problem]]) -> List[Checked]:
    """A broken file is an error, unless it is one of several alternatives and another of them loads."""
    spared = {part.alternative for part, problems in outcomes.items() if part.alternative and not problems}
    return [
        Checked(
            os.path.basename(part.path), problems, part.serves, "warning" if part.alternative in spared else "error"
        )
        for part, problems in outcomes.items()
    ]


def _unloadable(path: str, elf: Optional[Elf], system: System) -> List[Problem]:
    if not elf:
        return [Problem(DAMAGED, path, "file too short, or invalid ELF header")]
    return [Problem(ARCHITECTURE, path, elf.arch)] if system.arch and elf.arch != system.arch else []


def _outside_needs(scope: Scope) -> Json:
    """The build's own files in a scope, by the name they are needed under, less the symbols they give each other."""
    brought = {"": scope.objects[0], **{name: item for name, item in scope.by_name.items() if item}}
    return {
        name: {**item.elf._asdict(), "imports": sorted(unresolved(item.elf, scope)), "exports": []}
        for name, item in brought.items()
        if not name or item is not scope.objects[0]
    }


def _restored(record: Json) -> Elf:
    return Elf(**{**record, "imports": set(record["imports"]), "exports": set()})
