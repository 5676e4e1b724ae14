# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the filters accept as a tool's output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined


def text_filter(name: str, parse: Callable[[str], Any]) -> Callable[[object], Any]:
    def text_of(value: object) -> str:
        # Turning an undefined variable into text raises Ansible's own error, which names it.
        if isinstance(value, (str, Undefined)):
            return str(value)
        if value is None:
            return ""
        if isinstance(value, bytes):
            return value.decode("utf-8", "replace")
        if isinstance(value, Mapping):
            if "stdout" in value or "stderr" in value:
                return text_of([value.get("stdout"), value.get("stderr")])
        elif isinstance(value, Iterable):
            return "\n".join(map(text_of, value))
        raise AnsibleFilterError(f"{name} takes text, a list of lines or a command's result, not {value!r:.60}")

    return lambda value: parse(text_of(value))
