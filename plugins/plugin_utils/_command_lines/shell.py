# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Splits a line as sh does, and notes what sh would expand. It expands nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._records.finding import Refusal, bad_input

_OPERATOR = re.compile(r"[0-9]*>&[0-9-]*|&>>?|[0-9]*(?:>>|>\||<<<?|<>|<&|[<>])|&&|\|[|&]?|[;&()]")
# YAML folds the line break after a backslash into a space.
_GAP = re.compile(r"(?:[^\S\n]|(?<!\S)\\[^\S\n]*\n|\\\r?\n|(?<!\S)\\(?=\s|$))+")
_PARAMETER = re.compile(r"\$(?:[A-Za-z_]\w*|[0-9@*#?$!-]|\{[^}]*\}?)", re.ASCII)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|.""", re.S)
HIDDEN = "\0"


# Equal words at two places of a line are two tokens.
@dataclass(eq=False)
class Token:
    typed: str = ""
    # Without its quotes.
    text: str = ""
    # The same, with HIDDEN for each character that was quoted or is part of an expansion.
    bare: str = ""
    # Such as $HOME and $(date), as typed.
    expansions: list[str] = field(default_factory=list)
    is_operator: bool = False

    def add(self, text: str, quoted: bool = True) -> None:
        self.text += text
        self.bare += HIDDEN * len(text) if quoted else text


def tokenise(line: str, name: str, operators: bool = True) -> list[Token]:
    """A line break is an operator. Without `operators` it is the only one, and the others are parts of words."""
    tokens, at = [], 0
    while at < len(line):
        operator = _OPERATOR.match(line, at) if operators else None
        if gap := _GAP.match(line, at):
            at = gap.end()
        elif line[at] == "#":
            at = (line + "\n").index("\n", at)
        elif operator or line[at] == "\n":
            typed = operator[0] if operator else "\n"
            tokens.append(Token(typed, typed, typed, is_operator=True))
            at += len(typed)
        else:
            tokens.append(_word(line, at, name, ";&|<>()" if operators else ""))
            at += len(tokens[-1].typed)
    return tokens


def _word(line: str, start: int, name: str, stops: str) -> Token:
    word, at = Token(), start
    while at < len(line) and not line[at].isspace() and line[at] not in stops:
        if line[at] == "'":
            end = line.find("'", at + 1)
            if end < 0:
                raise _unmatched("'", name)
            word.add(line[at + 1 : end])
            at = end + 1
        elif line[at] == '"':
            at = _double_quoted(word, line, at + 1, name)
        elif line.startswith(("\\\n", "\\\r\n"), at):
            at = line.index("\n", at) + 1
        elif line[at] == "\\":
            if at + 1 == len(line):
                raise _unmatched("\\", name)
            word.add(line[at + 1])
            at += 2
        else:
            if line.startswith(("$'", '$"'), at):
                word.expansions.append(line[at : at + 2])
            at = _character_or_expansion(word, line, at, quoted=False)
    word.typed = line[start:at]
    return word


def _double_quoted(word: Token, line: str, at: int, name: str) -> int:
    while not line.startswith('"', at):
        if at == len(line):
            raise _unmatched('"', name)
        if line[at] == "\\" and line[at + 1 : at + 2] in ("$", "`", '"', "\\", "\n"):
            word.add(line[at + 1].replace("\n", ""))
            at += 2
        else:
            at = _character_or_expansion(word, line, at, quoted=True)
    return at + 1


def _character_or_expansion(word: Token, line: str, at: int, quoted: bool) -> int:
    end = _end_of_expansion(line, at)
    if not end:
        word.add(line[at], quoted)
        return at + 1
    word.expansions.append(line[at:end])
    word.add(line[at:end])
    return end


def _end_of_expansion(line: str, at: int) -> int:
    """Zero where none starts. One that is never closed is just its opening."""
    if line[at] == "`":
        return line.find("`", at + 1) + 1 or at + 1
    if line.startswith("$(", at):
        depth = 0
        for piece in _QUOTED.finditer(line, at + 1):
            depth += {"(": 1, ")": -1}.get(piece[0], 0)
            if not depth:
                return piece.end()
        return at + 2
    parameter = _PARAMETER.match(line, at)
    return 0 if not parameter else at + 2 if parameter[0].count("{") > parameter[0].count("}") else parameter.end()


def _unmatched(mark: str, name: str) -> Refusal:
    return bad_input(f"{name} has an unmatched {mark}.", "Close the quote, or write the command as a list.")
