# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Masks the values that are known to be secret, also where nothing marks them."""

import json
import re
from typing import Any, Dict, Iterator, List, Sequence, Set, Tuple

from .named import MASK, Span, is_harmless, named_spans, occurrences, sounds_secret, value_at, with_masks

# Their values are in every path and message, and are nobody's secret.
_COMMON = r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|PWD|LANG|LC_\w+|LD_\w+"
_ASSIGNMENT = r"(?s)([A-Za-z0-9_.-]+)=(.*)"
# The fields of our documents that hold free text. The rest are names, by which results are matched.
_PROSE = ("message", "evidence", "labels")
_PREFIX = 8


class Secrets:
    def __init__(self) -> None:
        # Values that no text holds by chance, which are masked wherever they stand.
        self.values: Set[str] = set()
        # Short values, words and paths, which are masked as whole words of free text.
        self.words: Set[str] = set()
        # The job's variables. Whatever follows NAME= is masked.
        self.names: Set[str] = set()
        # The variables of any process, by the start of their values. They are masked as NAME=value.
        self._pairs: Dict[str, Set[Tuple[str, str]]] = {}
        self._public: Set[str] = set()

    def add_public(self, text: str) -> None:
        """A name by which results are filed or matched. No part of it is a secret, whenever that was added."""
        self._public.add(text)
        for known in (self.values, self.words):
            known -= {value for value in known if value in text}

    def add_variable(self, name: str, value: str) -> None:
        """One of the job's own."""
        if not re.fullmatch(_COMMON, name):
            self.names.add(name)
            self._add_value(name, value)

    def add_pair(self, name: str, value: str) -> None:
        """A variable of any process on the board."""
        if len(value) >= _PREFIX and value.strip("*"):
            self._pairs.setdefault(value[:_PREFIX], set()).add((name, value))
            if sounds_secret(name):
                self._add_value(name, value)
            self._add_marked(value)

    def add_command(self, words: Sequence[str]) -> None:
        """The workload may print what it was given, without the name."""
        for word, (name, start) in zip(words, _secret_arguments(words)):
            if name:
                self._add_value(name, word[start:])
            self._add_marked(word)

    def add_assignments(self, words: Sequence[str]) -> None:
        """The variables that a command sets with env, or with the -e of nsys or Docker."""
        sets = False
        for word in words:
            assignment = re.fullmatch(r"(?s)(--env(?:-var)?=)?([A-Za-z_]\w*)=(.*)", word)
            if assignment and (sets or assignment.group(1)):
                self.add_variable(assignment.group(2), assignment.group(3))
            sets = (sets and bool(assignment)) or word.rpartition("/")[2] in ("env", "-e", "--env", "--env-var")

    def is_public(self, value: str) -> bool:
        return not value or any(value in text for text in self._public)

    def has_pair(self, name: str, value: str) -> bool:
        return (name, value) in self._pairs.get(value[:_PREFIX], ())

    def _add_marked(self, text: str) -> None:
        for start, end in named_spans(text):
            self._add_value("secret", text[start:end])

    def _add_value(self, name: str, value: str) -> None:
        secret, value = sounds_secret(name), value.strip()
        if is_harmless(name, value) or MASK in value or len(value) < (4 if secret else 5):
            return
        if self.is_public(value):
            return
        is_path = value.startswith(("/", "~/", "./"))
        is_ordinary = len(value) < 16 and re.fullmatch(r"[A-Z]?[a-z_]+|[A-Z_]+|[0-9.,]+", value)
        kind = self.words if is_path or is_ordinary or len(value) < (6 if secret else 10) else self.values
        kind.update([value, json.dumps(value)[1:-1]])
        self.values.update(line.strip() for line in value.splitlines()[1:] if len(line.strip()) >= 16)

    def exact_spans(self, text: str) -> Iterator[Span]:
        """Only what is known to the last character, so that the text may be any bytes."""
        for value in self.values:
            yield from ((place, place + len(value)) for place in occurrences(text, value))
        for place in occurrences(text, "=") if self._pairs else ():
            for name, value in self._pairs.get(text[place + 1 : place + 1 + _PREFIX], ()):
                if text.startswith(value, place + 1) and text.endswith(name, 0, place):
                    yield place + 1, place + 1 + len(value)

    def spans(self, text: str, prose: bool = True) -> Iterator[Span]:
        yield from named_spans(text)
        yield from self.exact_spans(text)
        for word in self.words if prose else ():
            for start in occurrences(text, word):
                end = start + len(word)
                if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                    yield start, end
        for name in self.names if prose else ():
            for start in occurrences(text, name + "="):
                if not re.match(r"\w", text[start - 1 : start]):
                    yield from value_at(text, start, start + len(name) + 1)

    def argument_spans(self, words: Sequence[str]) -> Iterator[List[Span]]:
        """For each word of a command. A secret argument is masked to its end, whatever spaces it has."""
        for word, (name, start) in zip(words, _secret_arguments(words)):
            yield [*self.spans(word), *([(start, len(word))] if name else [])]

    def mask(self, text: str, prose: bool = True) -> str:
        return with_masks(text, self.spans(text, prose))

    def mask_document(self, item: Any, key: str = "", prose: bool = False) -> Any:
        """A copy of one of our JSON documents, or of its part under `key`. In free text, a list may be a command."""
        prose = prose or key in _PROSE
        if isinstance(item, dict):
            return {self.mask(name, False): self.mask_document(part, name, prose) for name, part in item.items()}
        if isinstance(item, list):
            if prose and all(isinstance(word, str) for word in item):
                return [with_masks(word, spans) for word, spans in zip(item, self.argument_spans(item))]
            return [self.mask_document(part, "", prose) for part in item]
        if not isinstance(item, str):
            return item
        return MASK if prose and sounds_secret(key) and not is_harmless(key, item) else self.mask(item, prose)


def commands_in(item: Any) -> Iterator[List[str]]:
    """Whatever may be a command, at any depth of a JSON document."""
    if isinstance(item, str):
        yield [item]
    elif isinstance(item, list) and all(isinstance(word, str) for word in item):
        yield item
    elif isinstance(item, (list, dict)):
        for part in item.values() if isinstance(item, dict) else item:
            yield from commands_in(part)


def _secret_arguments(words: Sequence[str]) -> Iterator[Tuple[str, int]]:
    """For each word, the name that marks it as a secret or else nothing, and where its value starts."""
    for before, word in zip(["", *words], words):
        assignment = re.fullmatch(_ASSIGNMENT, word)
        name, start = (assignment.group(1), assignment.start(2)) if assignment else ("", 0)
        if re.fullmatch(r"-[\w.-]+", before) and sounds_secret(before) and not word.startswith("--"):
            name, start = before, 0
        yield (name, start) if sounds_secret(name) and not is_harmless(name, word[start:]) else ("", 0)
