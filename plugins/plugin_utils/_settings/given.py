# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host's variables, templated on demand and freed of Ansible's wrapper types."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ...module_utils._findings.model import bad_input
from .coerce import Respelled

_Spellings = dict[tuple[type, float], str]


class _RespelledInt(Respelled, int):
    pass


class _RespelledFloat(Respelled, float):
    pass


class GivenVariables(Mapping[str, Any]):
    def __init__(self, templar: Any, task_vars: Mapping[str, Any]) -> None:
        self._templar = templar
        self._task_vars = task_vars

    def __getitem__(self, name: str) -> Any:
        raw = self._task_vars[name]
        try:
            return _plain(self._templar.template(raw), _source_file(raw))
        except AnsibleError as error:
            raise bad_input(f"{name} could not be templated: {error}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._task_vars)

    def __len__(self) -> int:
        return len(self._task_vars)


def _plain(value: Any, source: str | None) -> Any:
    if value is None or isinstance(value, (bool, datetime.date)):
        return value
    if isinstance(value, Mapping):
        return {_plain(key, source): _plain(item, source) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item, source) for item in value]
    if isinstance(value, (int, float)):
        return _number(value, _spellings(source) if source else {})
    # Joining drops subclasses of str, and str() decrypts a vaulted value.
    return "".join(iter(str(value)))


def _number(value: float, spellings: _Spellings) -> float:
    kind = int if isinstance(value, int) else float
    typed = spellings.get((kind, value))
    if typed is None:
        return kind(value)
    marked = _RespelledInt(value) if kind is int else _RespelledFloat(value)
    marked.typed = typed
    return marked


def _source_file(raw: object) -> str | None:
    """The file that defined a variable, where Ansible still knows it."""
    try:
        from ansible._internal._datatag._tags import Origin
    except ImportError:  # Before ansible-core 2.19.
        position = getattr(raw, "ansible_pos", None)
        return position[0] if position else None
    return getattr(Origin.get_tag(raw), "path", None)


@functools.cache
def _spellings(path: str) -> _Spellings:
    """The numbers of a YAML file that do not print as they were typed. The value alone cannot show that."""
    found: _Spellings = {}
    try:
        with open(path, "rb") as stream:
            for token in yaml.scan(stream, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
                if isinstance(token, yaml.ScalarToken) and token.plain and token.value[0] in "0123456789+-.":
                    _note_spelling(token.value, found)
    except (OSError, yaml.YAMLError):
        pass  # An INI inventory or a vault: there is no spelling to recover.
    return found


def _note_spelling(typed: str, found: _Spellings) -> None:
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, typed, (True, False))  # type: ignore[no-untyped-call]
    if tag.endswith((":int", ":float")):
        value = yaml.safe_load(typed)
        if str(value) != typed:
            found[type(value), value] = typed
