# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Imports the bundle from memory, so that a call writes nothing on the board. It runs first, and alone."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, List, Optional

PACKAGE = "boardlab_nsight"
# Where each file starts and ends in the bundle. Importing zipfile to find out would add an eighth to a short call.
Places = Dict[str, List[int]]


class BundleImporter:
    def __init__(self, bundle: bytes, places: Places) -> None:
        self._bundle = bundle
        self._places = places

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        loader: Any = self
        stem = name.replace(".", "/")
        for member in (stem + "/__init__.py", stem + ".py"):
            if member in self._places:
                return ModuleSpec(name, loader, origin=member, is_package=member.endswith("/__init__.py"))
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        member = str(module.__spec__ and module.__spec__.origin)
        start, end = self._places[member]
        exec(compile(self._bundle[start:end], member, "exec"), module.__dict__)


def boot(bundle: bytes, places: Places) -> None:
    sys.meta_path.insert(0, BundleImporter(bundle, places))
    importlib.import_module(PACKAGE + "._api.serve").serve(PACKAGE, bundle)
