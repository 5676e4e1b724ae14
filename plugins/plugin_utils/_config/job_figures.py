# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's `figures`: where each of the program's own numbers is found, and what it means."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._records.figure import Figure, read_figure
from ...module_utils._records.finding import bad_input
from . import coerce
from .directions import evident_direction, is_rate_by_name

MAX_FIGURES = 50
_KEYS = ["pattern", "file", "key", "nvtx", "from", "better", "unit", "counts", "rate"]
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,63}")
_KNOWN_RATES = {"fps": "frame", "qps": "query", "rps": "request"}


def read(value: object, name: str) -> dict[str, Figure]:
    given = coerce.mapping(value, name)
    if len(given) > MAX_FIGURES:
        raise bad_input(f"{name} has {len(given)} figures; it may have {MAX_FIGURES}.")
    return {title: _figure(title, options, f"{name}.{title}") for title, options in given.items()}


def pattern(value: object, name: str) -> str:
    typed = coerce.text(value, name)
    try:
        matches_nothing = re.compile(typed).fullmatch("")
    except (re.error, OverflowError, RecursionError) as error:
        remedy = "Put it in single quotes, and a backslash before each ( or [ that is plain text."
        raise bad_input(f"{name} is no regular expression: {error}.", remedy) from None
    if matches_nothing:
        raise bad_input(f"{name} matches even where nothing was printed.", "Add the text that the program prints.")
    return typed


def _figure(title: str, value: object, name: str) -> Figure:
    if not _NAME.fullmatch(title):
        raise bad_input(f"{name} cannot be a figure's name.", "Use up to 64 letters, digits and . _ -, a letter first.")
    typed = {"pattern": value} if isinstance(value, str) else coerce.mapping(value, name)
    coerce.refuse_unknown_keys(typed, _KEYS, name)
    given = {key: item for key, item in typed.items() if item is not None}
    figure = read_figure({**_place(title, given, name), "unit": coerce.word(given.get("unit", ""), f"{name}.unit")})
    figure["counts"] = _unit_of_work(title, figure, given.get("counts"), f"{name}.counts")
    rate = coerce.boolean(given.get("rate", is_rate_by_name(title, figure)), f"{name}.rate")
    figure["rate"] = rate and not figure["nvtx"]
    obvious = evident_direction(title, figure)
    if not given.get("better", obvious):
        raise bad_input(f"{name} does not say which way is better.", "Add better: higher, or better: lower.")
    figure["better"] = coerce.OneOf("higher", "lower")(given.get("better", obvious), f"{name}.better")
    return figure


def _place(title: str, given: dict[str, Any], name: str) -> dict[str, str]:
    if sum(bool(given.get(key)) for key in ("pattern", "file", "nvtx")) != 1:
        raise bad_input(f"{name} needs one of pattern, file and nvtx.")
    for key, owner in (("key", "file"), ("from", "pattern")):
        if key in given and not given.get(owner):
            raise bad_input(f"{name} has {key}, which goes only with {owner}.")
    if given.get("nvtx"):
        return {"nvtx": coerce.text(given["nvtx"], f"{name}.nvtx")}
    if given.get("file"):
        file = coerce.board_path(given["file"], f"{name}.file")
        if file.startswith(("/", "~")) or ".." in PurePosixPath(file).parts:
            raise bad_input(f"{name}.file is outside the working folder.", "Set cwd, and name the file from there.")
        return {"file": file, "key": coerce.text(given.get("key", title), f"{name}.key")}
    typed = pattern(given["pattern"], f"{name}.pattern")
    if re.compile(typed).groups > 1:
        remedy = "Put ( ) around the number alone, and write the other groups as (?: )."
        raise bad_input(f"{name}.pattern has several groups.", remedy)
    source = coerce.OneOf("program", "load")(given["from"], f"{name}.from") if "from" in given else ""
    return {"pattern": typed, "source": source}


def _unit_of_work(title: str, figure: Figure, typed: object, name: str) -> str:
    evident = re.sub(r"[^A-Za-z0-9._-]+", "_", figure["nvtx"])[:64] or _KNOWN_RATES.get(title.lower(), "")
    if typed is None or str(typed).lower() in ("true", "yes", "false", "no"):
        return evident if typed is None else (evident or title) * coerce.boolean(typed, name)
    if not _NAME.fullmatch(coerce.word(typed, name)):
        raise bad_input(f"{name} must be one word, such as frame or request.")
    return coerce.word(typed, name)
