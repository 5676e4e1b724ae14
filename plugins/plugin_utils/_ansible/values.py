# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Frees values of Ansible's wrapper types, and templates a host's variables on demand."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleFilterError
from jinja2 import Undefined

from ...module_utils._records.finding import bad_input
from .._config.jobs import JobSettings


def templated(templar: Any, variables: Mapping[str, Any], name: str, raw: object) -> Any:
    try:
        return plain(templar.copy_with_new_env(available_variables=variables).template(raw))
    except AnsibleError as error:
        raise bad_input(f"{name} could not be templated: {error}") from None


def plain(value: Any) -> Any:
    if value is None or isinstance(value, (bool, datetime.date)):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    # Joining drops subclasses of str, and str() decrypts a vaulted value.
    return "".join(iter(str(value)))


def job_option(templar: Any, variables: Mapping[str, Any], option: str) -> dict[str, object]:
    """That option of each job in nsight_jobs, by name. The others may use variables that only profile is given."""
    raw = variables.get("nsight_jobs") or []
    if isinstance(raw, list):
        raw = [{key: job.get(key) for key in ("name", option)} if isinstance(job, Mapping) else job for job in raw]
    jobs = JobSettings({"nsight_jobs": templated(templar, variables, "nsight_jobs", raw)}).jobs
    return {str(job.get("name")).strip(): job.get(option) for job in jobs}


def text_filter(name: str, parse: Callable[[str], Any]) -> Callable[[object], Any]:
    """A filter that takes a tool's output in any of the forms in which a play may hold it."""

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
