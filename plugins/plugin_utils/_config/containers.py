# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's container, with flags as people paste them from an interactive docker run or docker exec."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._records.finding import Finding, bad_input, finding
from ...module_utils._records.job import Container, read_container
from .._command_lines import words
from . import coerce

_SWITCHES = ("keep_entrypoint", "load_inside")
_KEYS = ["image", "name", "args", "engine", *_SWITCHES]
# The runner attaches to the container, names it and removes it. It has no terminal to give.
_FLAG = re.compile(r"--(interactive|tty|detach|rm|sig-proxy)(=\w+)?|-[dit]+(=\w+)?")
_WITH_VALUE = re.compile(r"(--name|--restart|--entrypoint|--attach|-a|--detach-keys)(=.*)?")
_JOINED = re.compile(r"-[dit]+([A-Za-z].*)")


def read(value: object, name: str) -> Container:
    given = {"image": value} if isinstance(value, str) else coerce.mapping(value, name)
    coerce.refuse_unknown_keys(given, _KEYS, name)
    image, running = (coerce.word(given.get(key) or "", f"{name}.{key}") for key in ("image", "name"))
    if bool(image) == bool(running) or (image + running).startswith("-"):
        raise bad_input(f"{name} needs an image, or else the name of a container that runs.")
    args = _sorted_args(given, name)[0]
    engine = given.get("engine") and coerce.OneOf("docker", "podman")(given["engine"], f"{name}.engine")
    return read_container(
        {
            "image": image,
            "name": running,
            "args": args,
            "engine": engine or "",
            **{key: coerce.boolean(given.get(key) or False, f"{name}.{key}") for key in _SWITCHES},
        }
    )


def remarks(value: object, name: str) -> list[Finding]:
    if not isinstance(value, dict):
        return []
    found = words.option_remarks(value.get("args"), f"{name}.args")
    for flag in _sorted_args(value, name)[1]:
        message = f"{flag} was left out of {name}.args: the collection starts the container's processes itself."
        if flag.startswith("--entrypoint"):
            remedy = "Put that program in front of the command. For the image's own, set keep_entrypoint: true."
            found.append(finding("option_changed", message, severity="warning", remedy=remedy))
        else:
            found.append(finding("option_changed", message))
    return found


def lost_workdir(container: Container, job: str) -> list[Finding]:
    """For a job that has a working folder of its own."""
    if not any(re.match(r"-w|--workdir", word) for word in container["args"]):
        return []
    message = f"With upload, artifacts or cwd, {job} runs in the job's working folder, and not in that of -w."
    return [
        finding("option_changed", message, severity="warning", remedy="Drop -w, and name its files by whole paths.")
    ]


def _sorted_args(given: Mapping[str, object], name: str) -> tuple[list[str], list[str]]:
    """The words to pass on, and the flags that are left out."""
    rest = coerce.arguments(given.get("args") or [], f"{name}.args")
    start = re.match(r"(sudo )?(docker|podman) (container )?(run|exec) ", " ".join(rest) + " ")
    rest = rest[len(start[0].split()) :] if start else rest
    kept, dropped = [], []
    while rest:
        word = rest.pop(0)
        if _FLAG.fullmatch(word):
            dropped.append(word)
        elif _WITH_VALUE.fullmatch(word):
            dropped.append(word if "=" in word or not rest else f"{word} {rest.pop(0)}")
        elif joined := _JOINED.fullmatch(word):
            dropped.append(word.removesuffix(joined[1]))
            kept.append(f"-{joined[1]}")
        elif word in (given.get("image"), given.get("name")) and not (kept and re.fullmatch(r"-[\w-]+", kept[-1])):
            raise bad_input(f"{name}.args goes on to {word}.", "End it before that. What follows belongs in command.")
        else:
            kept.append(word)
    return kept, dropped
