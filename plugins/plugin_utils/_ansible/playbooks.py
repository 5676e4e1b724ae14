# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which playbooks the running command holds. Ansible starts no further one once a host has failed."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from .insides import playbooks_of_command

_OURS = Path(__file__).resolve().parents[3] / "playbooks"
_MEASURING = ("setup", "profile", "collect")
# In place of the name of one of ours.
_ANOTHER, _UNKNOWN = "another", "unknown"


def compare_follows(loader: Any, variables: Mapping[str, Any]) -> bool:
    """Whether this role runs as one of our playbooks, and compare is sure to come once the measuring is done."""
    if Path(variables["playbook_dir"]).resolve() != _OURS or "role_path" not in variables:
        return False
    if "all" not in variables["ansible_run_tags"] or {"all", "untagged"} & set(variables["ansible_skip_tags"]):
        return False
    return leads_to_compare(Path(variables["role_path"]).name, list(steps(loader, playbooks_of_command(), Path())))


def leads_to_compare(name: str, steps: Collection[str]) -> bool:
    """It must hold wherever that playbook is among the steps, since a task cannot tell at which of them it is."""
    rests = [itertools.islice(steps, place, None) for place, step in enumerate(steps) if step == name]
    ends = {next((step for step in rest if step not in _MEASURING), None) for rest in rests}
    return name in _MEASURING and ends == {"compare"} and _UNKNOWN not in steps


def steps(loader: Any, playbooks: Iterable[str], folder: Path, may_be_skipped: bool = False) -> Iterator[str]:
    """With their imports followed."""
    for path in (_find(name, folder) for name in playbooks):
        if path and path.resolve().parent == _OURS:
            yield _ANOTHER if may_be_skipped and path.stem == "compare" else path.stem
            continue
        entries = None
        with contextlib.suppress(AnsibleError):
            entries = path and loader.load_from_file(str(path))
        if not (path and isinstance(entries, list) and all(isinstance(entry, Mapping) for entry in entries)):
            yield _UNKNOWN
            continue
        for entry in entries:
            imported = [str(entry[key]) for key in entry if str(key).rpartition(".")[2] == "import_playbook"]
            conditional = may_be_skipped or "when" in entry or "tags" in entry
            yield from steps(loader, imported, path.parent, conditional) if imported else [_ANOTHER]


def _find(name: str, folder: Path) -> Path | None:
    """In a collection, or else as a file. A name that holds a template is neither."""
    places = [(folder / name).absolute()]
    if parts := re.fullmatch(r"(\w+\.\w+)\.((?:\w+\.)*?\w+)(\.ya?ml)?", name):
        with contextlib.suppress(ImportError):
            top = Path(next(iter(importlib.import_module(f"ansible_collections.{parts[1]}").__path__)))
            places[:0] = [top / "playbooks" / (parts[2].replace(".", "/") + ending) for ending in (".yml", ".yaml")]
    return next((path for path in places if path.is_file()), None)
