# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a command line against the options that the installed build's help lists."""

import difflib
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .._records.finding import Finding, Refusal, bad_input, finding


class Option(NamedTuple):
    name: str
    short: Optional[str]
    takes_value: bool
    description: str


# Long names, without dashes, with their values. An option may repeat.
Given = List[Tuple[str, Optional[str]]]


class OptionReader:
    """`renames` holds groups of names that mean the same in different versions.

    `ours` are the options that the collection sets itself, and whether each takes a value: they are dropped,
    whether or not this build has them.
    """

    def __init__(
        self, build: str, options: Sequence[Option], renames: Sequence[Sequence[str]], ours: Dict[str, bool]
    ) -> None:
        self.build = build
        self.options = {option.name: option for option in options}
        self.findings: List[Finding] = []
        self._short = {option.short: option.name for option in options if option.short}
        self._renames = renames
        self._ours = ours

    def read(self, words: Sequence[str]) -> Tuple[Given, List[str]]:
        """The leading options, and the words after them."""
        given: Given = []
        rest = list(words)
        while rest and rest[0].startswith("-"):
            word = rest.pop(0)
            if word == "--":
                break
            name, value = self._split(word)
            takes_value = self._ours[name] if name in self._ours else self.options[name].takes_value
            if takes_value and value is None:
                value = self._value_of(name, word, rest)
            if name in self._ours:
                self.note("{} was left out: the collection sets it, or does that work itself.".format(word))
            else:
                given.append((name, value))
        return given, rest

    def read_all(self, words: Sequence[str]) -> Given:
        given, rest = self.read(words)
        if rest:
            raise bad_input(
                "{!r} in extra_args is not an option of {}.".format(rest[0], self.build),
                "extra_args is for the profiler's options; the workload's go into command.",
            )
        return given

    def spelling(self, name: str) -> str:
        """This build's name for an option, or a Refusal that says it has none."""
        if name in self.options or name in self._ours:
            return name
        for group in self._renames:
            for other in group:
                if name in group and other in self.options:
                    return other
        longer = [known for known in self.options if known.startswith(name)]
        if len(longer) == 1:
            return longer[0]
        close = difflib.get_close_matches(name, list(self.options), n=1, cutoff=0.8)
        remedy = "Did you mean --{}?".format(close[0]) if close else None
        raise Refusal(finding("option_unsupported", "{} has no option --{}.".format(self.build, name), remedy=remedy))

    def note(self, message: str) -> None:
        self.findings.append(finding("option_changed", message))

    def _split(self, word: str) -> Tuple[str, Optional[str]]:
        if word.startswith("--"):
            typed, equals, value = word[2:].partition("=")
            name = self.spelling(typed)
            if name != typed:
                self.note("{} calls --{} --{}.".format(self.build, typed, name))
            return name, value if equals else None
        if word[1:2] not in self._short:
            raise Refusal(finding("option_unsupported", "{} has no option {}.".format(self.build, word[:2])))
        attached = word[3:] if word[2:3] == "=" else word[2:]
        return self._short[word[1]], attached or None

    def _value_of(self, name: str, word: str, rest: List[str]) -> str:
        is_switch = name in self.options and "values are 'true' or 'false'" in self.options[name].description
        if not rest or rest[0].startswith("--") or (is_switch and rest[0].lower() not in ("true", "false")):
            remedy = "Write it as --{}={}.".format(name, "true" if is_switch else "VALUE")
            raise bad_input("{} of {} needs a value.".format(word, self.build), remedy)
        return rest.pop(0)


def as_words(given: Given) -> List[str]:
    return ["--" + name if value is None else "--{}={}".format(name, value) for name, value in given]
