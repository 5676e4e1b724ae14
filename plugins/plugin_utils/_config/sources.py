# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads what a user gave as a build's source, version and checksum."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ...module_utils._records.finding import bad_input
from . import coerce

REPOSITORIES = ("jetson", "devtools", "cuda-redist", "conda-forge")
_NAMED = ("auto", "installed", *REPOSITORIES)
_APT_KEYS = ("apt", "suite", "component", "packages", "keyring")


class AptSource(NamedTuple):
    url: str
    suite: str
    components: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    keyring: str = ""


class Source(NamedTuple):
    # One of the named sources, or "files", or "apt".
    kind: str
    # URLs, and absolute paths on the controller.
    files: tuple[str, ...] = ()
    apt: AptSource | None = None

    def label(self) -> str:
        """The source as the lock file and messages name it: the same on any controller, and free of credentials."""
        if self.apt:
            return " ".join(("apt", portable(self.apt.url), self.apt.suite, *self.apt.components, *self.apt.packages))
        return " + ".join(map(portable, self.files)) or self.kind


def is_url(location: str) -> bool:
    return "://" in location


def portable(location: str) -> str:
    """A URL without its credentials, token and query, or a path from the working or the home folder."""
    if is_url(location):
        scheme, _, rest = location.partition("://")
        rest = re.sub(r"^[^/]*@", "", re.sub(r"[?#][^@]*$|\?.*", "", rest))
        return f"{scheme}://{re.sub(r'^([^/]*)/t/[^/]+', lambda host: host[1], rest)}"
    path = Path(location)
    for base, name in ((Path.cwd(), "."), (Path.home(), "~")):
        if base != base.parent and path.is_relative_to(base):
            return f"{name}/{path.relative_to(base)}"
    return location


def source(value: object, name: str) -> Source:
    if isinstance(value, dict):
        return Source("apt", apt=_apt_source(coerce.mapping(value, name), name))
    typed = [coerce.word(item, name) for item in coerce.items(value)]
    if typed in ([], [""]):
        return Source("auto")
    if len(typed) == 1:
        word = typed[0].lower().replace("_", "-")
        if word in _NAMED:
            return Source(word)
        if re.fullmatch(r"[a-z-]+", word) and not os.path.exists(typed[0]):
            remedy = f"{coerce.suggestion(word, _NAMED)} A folder that may be missing is written ./{typed[0]}."
            raise bad_input(f"{name} is neither a source's name nor a file: {typed[0]}.", remedy)
        if typed[0].startswith(("{", "[")) and not os.path.exists(typed[0]):
            raise bad_input(
                f"{name} was passed as text.", "On the command line, pass lists and mappings to -e as JSON."
            )
    return Source("files", files=tuple(dict.fromkeys(location(item, name) for item in typed)))


def location(value: object, name: str) -> str:
    """An http(s) URL or an absolute path."""
    typed = coerce.word(value, name)
    if not is_url(typed):
        return str(coerce.controller_path(typed, name))
    try:
        parts = urlsplit(typed)
        parts.port  # noqa: B018 - reading it is what checks it
    except ValueError:
        raise bad_input(f"{name} is not a valid URL.", "Percent-encode special characters in a password.") from None
    if parts.scheme == "file":
        return str(coerce.controller_path(unquote(parts.path), name))
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise bad_input(f"{name} must be an http or https URL, or a path, not {portable(typed)}.")
    return (parts.scheme + typed[len(parts.scheme) :]).rstrip("/")


def repository_locations(value: object, name: str) -> dict[str, str]:
    named = {key.replace("_", "-"): item for key, item in coerce.mapping(value, name).items()}
    repository = coerce.OneOf(*REPOSITORIES)
    return {repository(key, f"A key of {name}"): location(item, f"{name}.{key}") for key, item in named.items() if item}


def pinned_version(value: object, name: str) -> str:
    """The pin, or nothing for auto."""
    typed = coerce.version(value, name).lower()
    if typed in ("", "auto"):
        return ""
    if not re.fullmatch(r"v?[0-9]{4}(\.[0-9]+)*([-~+]\S+)?", typed):
        raise bad_input(f"{name} must be auto or a version such as 2024.5.4, not {value!r}.")
    return typed.removeprefix("v")


def checksums(value: object, name: str) -> list[str]:
    typed = [word.lower().removeprefix("sha256:") for word in coerce.words(value, name)]
    for word in typed:
        if not re.fullmatch(r"[0-9a-f]{64}", word):
            raise bad_input(f"{name} must be 64 hexadecimal digits, not {word!r}.", "Give the checksum alone.")
    return typed


def _apt_source(given: dict[str, object], name: str) -> AptSource:
    known = coerce.OneOf(*_APT_KEYS)
    fields = {known(key, f"A key of {name}"): item for key, item in given.items() if item is not None}
    if "apt" not in fields:
        raise bad_input(f"{name} lacks the key apt, the repository's URL.")
    return AptSource(
        url=location(fields["apt"], f"{name}.apt"),
        suite=coerce.word(fields.get("suite", ""), f"{name}.suite") or "/",
        components=tuple(coerce.words(fields.get("component", ""), f"{name}.component")),
        packages=tuple(coerce.words(fields.get("packages", ""), f"{name}.packages")),
        keyring=location(fields["keyring"], f"{name}.keyring") if fields.get("keyring") else "",
    )
