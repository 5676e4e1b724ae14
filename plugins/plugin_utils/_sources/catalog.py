# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads catalog.yml, and the user's additions to it."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import yaml

from ...module_utils._records.finding import bad_input
from ...module_utils._tools.registry import TOOLS
from ...module_utils._typing import Json
from .._config import coerce, sources

_PACKAGE_KEYS = ("version", "target_dir", "path", "sha256")


class JetsonPackage(NamedTuple):
    release: str
    version: str
    target_dir: str
    path: str
    sha256: str


@functools.cache
def catalog() -> Json:
    return _read(Path(__file__).with_name("catalog.yml"))


def tool_facts(tool: str) -> Json:
    return dict(catalog()["tools"][tool])


def jetson_packages(tool: str, additions: Path | None) -> list[JetsonPackage]:
    """Every release's packages. A release and tool in the user's file replaces the collection's entry."""
    added = _jetson_packages(_read(additions), tool, str(additions)) if additions else []
    replaced = {package.release for package in added}
    return added + [item for item in _jetson_packages(catalog(), tool, "catalog.yml") if item.release not in replaced]


def _read(path: Path) -> Json:
    """Every value is read as text, so versions need no quotes."""
    try:
        document = yaml.load(path.read_bytes(), Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise bad_input(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return coerce.mapping(document, str(path))


def _jetson_packages(document: Json, tool: str, file: str) -> list[JetsonPackage]:
    if "jetson" not in document:
        raise bad_input(f"{file} has no list named jetson.")
    packages = []
    for item in coerce.items(document["jetson"]):
        group = _fields(item, ("releases", *TOOLS), f"An entry of {file}")
        releases = coerce.words(group.get("releases", ""), f"releases in {file}")
        if not releases:
            raise bad_input(f"An entry of {file} names no releases.")
        for listed in coerce.items(group.get(tool) or []):
            name = f"{tool} of {releases[0]} in {file}"
            fields = _fields(listed, _PACKAGE_KEYS, name)
            version, target_dir, path = (coerce.word(fields.get(key, ""), name) for key in _PACKAGE_KEYS[:3])
            sha256 = "".join(sources.checksums(fields.get("sha256", ""), f"The sha256 of {name}"))
            packages += [JetsonPackage(release, version, target_dir, path, sha256) for release in releases]
    return packages


def _fields(value: object, keys: tuple[str, ...], name: str) -> Json:
    known = coerce.OneOf(*keys)
    return {known(key, f"{name}: a key"): item for key, item in coerce.mapping(value, name).items()}
