# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Commands and lists of options that are not a profiler's own line. No shell runs them."""

from __future__ import annotations

import re

from ...module_utils._commands import script_position
from ...module_utils._records.finding import Finding, bad_input, finding
from .shell import Token, tokenise

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MAX_LINE = 100_000

_LONE_OPERATOR = re.compile(r"""\|\|?|&&?|;|[0-9&]?>[^'"]*|<""")
# What a web page or a word processor makes of - and of quotes, and characters that have no width.
_TYPOGRAPHIC = re.compile(r"^-?[\u2010-\u2015\u2212]+-?[A-Za-z]|[\u2018-\u201f\u200b-\u200f\u2060\ufeff]")
_HOME = re.compile(r"(?:[A-Za-z_]\w*=(?:.*:)?)?~[\w.-]*(?:/|$)")


def split(line: str, name: str) -> list[str]:
    """As a shell would, but nothing is expanded."""
    tokens = tokens_of(line, name)
    for token in tokens:
        if token.is_operator:
            raise bad_input(f"{name} has several lines.", "End each with a backslash to join them, or use sh -c '...'.")
        if _LONE_OPERATOR.fullmatch(token.typed):
            remedy = "Write it as [sh, -c, '...']. Output needs no redirection: it is kept in output.log."
            raise bad_input(f"{name} uses {token.typed}, but no shell runs it.", remedy)
    return [token.text for token in tokens]


def tokens_of(line: str, name: str, operators: bool = False) -> list[Token]:
    """Without the line breaks before and after."""
    if len(line) > MAX_LINE:
        raise bad_input(f"{name} is longer than {MAX_LINE} characters.", "Put it into a script, and upload that.")
    tokens = tokenise(line, name, operators)
    filled = [index for index, token in enumerate(tokens) if token.text != "\n" or not token.is_operator]
    return tokens[filled[0] : filled[-1] + 1] if filled else []


def typographic(token: Token) -> str:
    """What is wrong with the word's characters, if anything."""
    match = _TYPOGRAPHIC.search(token.bare)
    if not match:
        return ""
    odd = next(letter for letter in match[0] if not letter.isascii())
    return f"{shown(token)}, with the typographic character U+{ord(odd):04X}"


def shown(token: Token) -> str:
    """A variable's value may be secret."""
    return re.sub(r"\A([A-Za-z_]\w*=).*", r"\1...", token.typed, flags=re.S)


def names_home(token: Token) -> bool:
    return bool(_HOME.match(token.bare))


def outside_script(tokens: list[Token]) -> list[Token]:
    """The script of an sh -c is for that shell to read."""
    position = script_position([token.text for token in tokens])
    return [token for index, token in enumerate(tokens) if index != position]


def option_remarks(value: object, name: str, instead: str = "") -> list[Finding]:
    """Warnings about what a shell would have read otherwise."""
    tokens = outside_script(tokens_of(value, name)) if isinstance(value, str) else []
    unexpanded = [shown(token) for token in tokens if token.expansions]
    # The runner expands the program's.
    program = next((token for token in tokens if "=" not in token.text), None)
    unexpanded += [shown(token) for token in tokens if names_home(token) and token is not program]
    odd = list(filter(None, map(typographic, tokens)))
    remedy = f"Write the value itself{instead}. If the text is meant, put it in single quotes."
    found = [_taken_literally(f"{name} has {text}, and nothing will expand it.", remedy) for text in unexpanded[:1]]
    return found + [
        _taken_literally(f"{name} has {text}.", "Type it again, or put it in single quotes.") for text in odd[:1]
    ]


def command_remarks(value: object, name: str) -> list[Finding]:
    tokens = tokens_of(value, name) if isinstance(value, str) else []
    # Such a word may be a pattern that the program reads, so it is not refused.
    glued = [shown(token) for token in tokens if re.search(r"[;&|<>]", token.bare)]
    remedy = "For a shell to read it, use [sh, -c, '...']. If the text is meant, put it in single quotes."
    found = [_taken_literally(f"In {name}, {word} is passed on as one word.", remedy) for word in glued[:1]]
    return option_remarks(value, name, ", or use [sh, -c, '...']") + found


def _taken_literally(message: str, remedy: str) -> Finding:
    return finding("taken_literally", message, remedy=remedy)
