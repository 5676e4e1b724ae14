# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Command lines as people type and paste them."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from ...module_utils._records.finding import bad_input
from ...module_utils._tools.registry import TOOLS, command_builder_of
from . import coerce

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
# YAML folds the line break after a backslash into a space.
_CONTINUATION = re.compile(rf"({_QUOTED}|\\\\)|\\\r?\n|(?<=\s)\\(?=\s|$)", re.S)
_TOKEN = re.compile(rf"""\n|#[^\n]*|(?:{_QUOTED}|\\.|[^\s'"\\])+|\S""", re.S)
_OPERATOR = re.compile(r"""\|\|?|&&?|;|[0-9&]?>[^'"]*|<""")


class Command(NamedTuple):
    words: list[str]
    env: dict[str, str]
    # The tool whose command line this is, if it is one.
    pasted_tool: str | None


def split(value: object, name: str) -> list[str]:
    """A list stays as it is. A string is split as a shell would, and nothing in it is expanded."""
    if not isinstance(value, str):
        return coerce.texts(value, name)
    joined = _CONTINUATION.sub(lambda match: match[1] or "", coerce.text(value, name))
    tokens = [token for token in _TOKEN.findall(joined) if not token.startswith("#")]
    lines = " ".join("\n" if token == "\n" else "x" for token in tokens).split("\n")
    if sum(bool(line.strip()) for line in lines) > 1:
        raise bad_input(f"{name} has several lines.", "End each with a backslash to join them, or use sh -c '...'.")
    for token in tokens:
        if token in ("'", '"', "\\"):
            raise bad_input(f"{name} has an unmatched {token}.", "Close the quote, or write the command as a list.")
        if _OPERATOR.fullmatch(token):
            remedy = "Write it as [sh, -c, '...']. Output needs no redirection: it is kept in output.log."
            raise bad_input(f"{name} uses {token}, but no shell runs it.", remedy)
    return [word for token in tokens for word in shlex.split(token)]


def split_options(value: object, name: str) -> list[str]:
    """As `split`, but a list's item may also be an option with its value, such as "--set full"."""
    if isinstance(value, str):
        return split(value, name)
    items = coerce.texts(value, name)
    return [word for item in items for word in (split(item, name) if re.match(r"-[\w-]+\s", item) else [item])]


def recognise(words: list[str], name: str) -> Command:
    """Take leading variables off a command, and a profiler's name with the sudo before it."""
    env, rest = _take_variables(words[1:] if words[:1] == ["$"] else words)
    bare = rest
    while bare and bare[0] in ("sudo", "env", "-E", "-H", "--preserve-env"):
        more, bare = _take_variables(bare[1:])
        env = {**env, **more}
    for tool in TOOLS:
        builder = command_builder_of(tool)
        if bare and os.path.basename(bare[0]) in builder.program_names:
            expected = list(builder.subcommand)
            if bare[1 : 1 + len(expected)] != expected:
                raise bad_input(
                    f"{name} is not a profiling command.", f"Start it with: {shlex.join([tool, *expected])}"
                )
            return Command(bare[1 + len(expected) :], env, tool)
    return Command(rest, _take_variables(words)[0], None)


def _take_variables(words: list[str]) -> tuple[dict[str, str], list[str]]:
    env: dict[str, str] = {}
    for index, word in enumerate(words):
        variable, equals, value = word.partition("=")
        if not (equals and VARIABLE_NAME.fullmatch(variable)):
            return env, words[index:]
        env[variable] = value
    return env, []
