# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of a job, and how each is read."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._findings.model import bad_input
from ...module_utils._runner.job import Container
from ...module_utils._tools.registry import TOOLS
from .._results.gates import parse_gates
from .._settings import coerce
from . import words

MAX_REPEAT = 100


def refuse_unknown_keys(given: dict[str, Any], known: list[str], name: str) -> None:
    for key in given:
        if key not in known:
            raise bad_input(f"{name} has no option {key!r}.", coerce.suggestion(key, known))


def _lower_words(value: object, name: str) -> list[str]:
    return [word.lower() for word in coerce.words(value, name)]


def _repeat(value: object, name: str) -> int:
    count = coerce.whole_number(value, name)
    if not 1 <= count <= MAX_REPEAT:
        raise bad_input(f"{name} is {count}; it may be 1 to {MAX_REPEAT}.")
    return count


def _env(value: object, name: str) -> dict[str, str]:
    env = coerce.text_mapping(value, name)
    for variable in env:
        if not words.VARIABLE_NAME.fullmatch(variable):
            raise bad_input(f"{variable!r} in {name} is not a variable's name.", "Use letters, digits and _.")
    return env


def _artifacts(value: object, name: str) -> list[str]:
    patterns = [pattern.strip() for pattern in coerce.texts(value, name)]
    for pattern in patterns:
        if not pattern or pattern.startswith(("/", "~")) or ".." in PurePosixPath(pattern).parts:
            raise bad_input(
                f"{pattern!r} in {name} is outside the working folder.", "Set cwd, or copy it in with after."
            )
    return patterns


def _container(value: object, name: str) -> Container:
    given = {"image": value} if isinstance(value, str) else coerce.mapping(value, name)
    refuse_unknown_keys(given, ["image", "args", "engine"], name)
    image = coerce.word(given.get("image") or "", f"{name}.image")
    if not image or image.startswith("-"):
        raise bad_input(f"{name} needs an image.")
    engine = given.get("engine") and coerce.one_of("docker", "podman")(given["engine"], f"{name}.engine")
    return {
        "image": image,
        "args": words.split_options(given.get("args") or [], f"{name}.args"),
        "engine": engine or "",
    }


def _service(value: object, name: str) -> str:
    unit = coerce.word(value, name)
    if unit and not re.fullmatch(r"\w[\w:.@\\-]*", unit, re.ASCII):
        raise bad_input(f"{unit!r} in {name} is not a unit's name.")
    return unit


def _schedule(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise bad_input(f"{name} must be text, but YAML read it as {value}.", coerce.QUOTE_IT)
    return " ".join(coerce.text(value, name).split())


READERS: dict[str, Callable[[object, str], Any]] = {
    "command": words.split,
    "tool": coerce.one_of(*TOOLS),
    "extra_args": words.split_options,
    "trace": _lower_words,
    "expect": _lower_words,
    "gpu_metrics": coerce.boolean,
    "soc_metrics": coerce.boolean,
    "cpu_sampling": coerce.boolean,
    "keep_export": coerce.boolean,
    "upload": coerce.texts,
    "artifacts": _artifacts,
    "cwd": coerce.board_path,
    "run_as": coerce.word,
    "env": _env,
    "before": words.split,
    "after": words.split,
    "container": _container,
    "service": _service,
    "delay": coerce.seconds,
    "duration": coerce.seconds,
    "timeout": coerce.seconds,
    "repeat": _repeat,
    "power_mode": coerce.word,
    "lock_clocks": coerce.boolean,
    "cool_down": coerce.number,
    "gate": parse_gates,
    "schedule": _schedule,
}
# These are split before a matrix fills them, so that a value with a space stays one word.
SPLIT_FIRST = ("command", "extra_args", "before", "after")
