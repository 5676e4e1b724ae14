# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a command line against the options that the installed build has."""

import difflib
import re
from typing import Callable, Collection, Dict, List, NamedTuple, Optional, Sequence, Tuple

from .._commands import Completed
from .._records.finding import Finding, Refusal, bad_input, finding


class Flag(NamedTuple):
    name: str
    short: Optional[str]
    takes_value: bool
    description: str


class Dialect(NamedTuple):
    """What is known of a tool's options across its builds."""

    # Groups of names that mean the same in different versions.
    renames: Sequence[Sequence[str]]
    # What the collection sets itself, and whether each takes a value. They are dropped, whatever the build has.
    ours: Dict[str, bool]
    # Options with a value that the caller turns into this build's.
    translated: Collection[str] = ()
    # Patterns of names that only some builds have, and the sentence that says which.
    editions: Sequence[Tuple[str, str]] = ()


# Long names, without dashes, with their values. An option may repeat.
Given = List[Tuple[str, Optional[str]]]
# Has the build read these words together with --help, so that it starts nothing.
Ask = Callable[[List[str]], Completed]


class OptionReader:
    def __init__(self, build: str, options: Sequence[Flag], dialect: Dialect, ask: Ask) -> None:
        self.build = build
        self.options = {option.name: option for option in options}
        self.findings: List[Finding] = []
        self._short = {option.short: option.name for option in options if option.short}
        self._dialect = dialect
        self._ask = ask

    def read(self, words: Sequence[str]) -> Tuple[Given, List[str]]:
        """The leading options, and the words after them."""
        given: Given = []
        rest = list(words)
        ours = self._dialect.ours
        while rest and rest[0].startswith("-"):
            word = rest.pop(0)
            if word == "--":
                break
            name, value = self._split(word)
            takes_value = ours[name] if name in ours else name not in self.options or self.options[name].takes_value
            if not takes_value and value and not word.startswith("--"):
                # As in -fo NAME.
                rest.insert(0, "-" + value)
                word, value = word[:2], None
            if takes_value and value is None:
                value = self._value_of(name, word, rest)
            if name in ours:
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
        if name in self.options or name in self._dialect.ours or name in self._dialect.translated:
            return name
        for group in self._dialect.renames:
            for other in group:
                if name in group and other in self.options:
                    return other
        longer = [known for known in self.options if known.startswith(name)]
        if len(longer) == 1:
            return longer[0]
        if self._learn_unlisted(name):
            return name
        raise self.lacks(name)

    def require(self, *names: str) -> None:
        """For the options that the collection cannot do without."""
        for name in names:
            if name not in self.options and not self._learn_unlisted(name):
                message = "{} has no option --{}, which the collection needs.".format(self.build, name)
                raise Refusal(finding("option_unsupported", message, remedy="Install another build."))

    def lacks(self, name: str) -> Refusal:
        message = "{} has no option --{}.".format(self.build, name)
        for pattern, which in self._dialect.editions:
            if re.fullmatch(pattern, name):
                remedy = "Leave it out of this board's jobs."
                return Refusal(finding("option_unsupported", "{} {}".format(message, which), remedy=remedy))
        close = difflib.get_close_matches(name, list(self.options), n=1, cutoff=0.8)
        remedy = "Did you mean --{}?".format(close[0]) if close else ""
        return Refusal(finding("option_unsupported", message, remedy=remedy))

    def note(self, message: str) -> None:
        self.findings.append(finding("option_changed", message))

    def warn(self, message: str, remedy: str) -> None:
        """For a change that alters the measurement."""
        self.findings.append(finding("option_changed", message, severity="warning", remedy=remedy))

    def _learn_unlisted(self, name: str) -> bool:
        """The help omits some options that the build takes."""
        answer = self._ask(["--" + name])
        takes_value = "required argument" in answer.output and answer.status != 0
        if takes_value or answer.status == 0:
            self.options[name] = Flag(name, None, takes_value, "")
        return name in self.options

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

    def _value_of(self, name: str, word: str, rest: List[str]) -> Optional[str]:
        description = self.options[name].description if name in self.options else ""
        following = rest[0] if rest else ""
        if "If no value is given" in description and "'{}'".format(following) not in description:
            return None
        is_switch = "values are 'true' or 'false'" in description
        if not rest or following.startswith("--") or (is_switch and following.lower() not in ("true", "false")):
            remedy = "Write it as --{}={}.".format(name, "true" if is_switch else "VALUE")
            raise bad_input("{} of {} needs a value.".format(word, self.build), remedy)
        return rest.pop(0)


def as_words(given: Given) -> List[str]:
    return ["--" + name if value is None else "--{}={}".format(name, value) for name, value in given]
