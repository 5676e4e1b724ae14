# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Imports the bundle from memory, so that a call writes nothing on the board. It runs first, and alone."""

import importlib
import sys
import zipfile
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

PACKAGE = "boardlab_nsight"


class BundleImporter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = set(archive.namelist())

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        loader: Any = self
        stem = name.replace(".", "/")
        for member in (stem + "/__init__.py", stem + ".py"):
            if member in self._names:
                return ModuleSpec(name, loader, origin=member, is_package=member.endswith("/__init__.py"))
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        member = str(module.__spec__ and module.__spec__.origin)
        exec(compile(self._archive.read(member), member, "exec"), module.__dict__)


def boot(archive: zipfile.ZipFile, bundle: bytes) -> None:
    sys.meta_path.insert(0, BundleImporter(archive))
    importlib.import_module(PACKAGE + "._agent.serve").serve(PACKAGE, bundle)
