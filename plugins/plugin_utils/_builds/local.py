# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A build that runs on the controller itself, for the work that a board cannot do."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator

from ...module_utils._board.identity import identify
from ...module_utils._files import locked
from ...module_utils._records.board import BoardFacts
from ...module_utils._records.build import Build, Install, rooted
from ...module_utils._records.finding import Refusal, finding
from ...module_utils._store import payload
from ...module_utils._tools.layout import arch_of
from ...module_utils._tools.registry import layout_of
from ...module_utils._versions import version_fits, version_key
from .._config.builds import BuildSettings
from .._sources.fetcher import Fetcher
from .._sources.offers import Offer, Package
from .._sources.repositories import OfferQuery
from .._terminal import ProgressLog
from . import choice
from .cache import Cache, unfinished


def candidates(
    settings: BuildSettings, tool: str, version: str | None, exact: bool, fetches: bool = True
) -> Iterator[Install]:
    """The build on the PATH, then one from the cache or the source, which is fetched only if it is asked for.

    The first is tried whatever its version says, since builds read more than their versions promise.
    """
    if on_path := _on_path(tool):
        yield on_path
    if fetched := local_install(settings, tool, version, exact, fetches):
        yield fetched


def _on_path(tool: str) -> Install | None:
    layout = layout_of(tool)
    command = shutil.which(layout.command_name)
    if command is None:
        return None
    executable = os.path.realpath(command)
    # A wrapper script can export, but does not show where an importer is.
    return layout.at(os.path.dirname(executable)) or bare_install(tool, None, executable)


def bare_install(tool: str, version: str | None, executable: str = "") -> Install:
    """A build whose folders are not known."""
    return {"tool": tool, "version": version, "root": "", "target_dir": "", "executable": executable, "importer": None}


def local_install(
    settings: BuildSettings, tool: str, version: str | None, exact: bool, fetches: bool = True
) -> Install | None:
    """A build of this version, or unless `exact` a newer one, from the cache or else the tool's source."""
    if sys.platform != "linux":
        return None
    search = _Search(Cache(Fetcher(settings, ProgressLog())), identify(), tool, version or "", exact)
    try:
        return search.in_cache() or (search.in_source() if fetches else None)
    except (Refusal, OSError):
        return None


class _Search:
    def __init__(self, cache: Cache, machine: BoardFacts, tool: str, version: str, exact: bool) -> None:
        self._cache = cache
        self._machine = machine
        self._tool = tool
        # The last number is a build's, and differs between the packages of one version.
        self._version = ".".join(version.split(".")[:3])
        self._exact = exact

    def in_cache(self) -> Install | None:
        builds = [build for build in self._cache.builds() if self._may_do(build["install"])]
        builds.sort(key=lambda build: (bool(build["install"]["importer"]), version_key(build["install"]["version"])))
        return next(filter(None, map(self._runnable, reversed(builds))), None)

    def in_source(self) -> Install | None:
        request = self._cache.fetcher.settings.request(self._tool)
        request = request._replace(version=self._version if self._exact else "", target_dir="")
        if request.source.kind == "installed":
            return None
        if not request.source.files:
            request = request._replace(sha256=())

        def use(offer: Offer, packages: list[Package]) -> Install:
            install = None
            if not offer.version or self._fits(offer.version):
                contents = self._cache.contents(packages)
                found = choice.pick(contents.installs(self._tool), request, self._machine, offer.name)
                install = self._runnable(contents.build(found, offer.version))
            if not install:
                raise Refusal(finding("no_build", f"{offer.name} does not do."))
            return install

        # The controller's own GPU has no bearing on reading a report.
        machine: BoardFacts = {**self._machine, "cuda": None}
        query = OfferQuery(self._cache.fetcher, request, machine, {"cuda": None, "compute_capabilities": []})
        return choice.choose(query, "", use)

    def _may_do(self, install: Install) -> bool:
        native = install["tool"] == self._tool and arch_of(install["target_dir"]) == self._machine["arch"]
        return native and (not install["version"] or self._fits(install["version"]))

    def _fits(self, version: str | None) -> bool:
        if not self._version:
            return True
        same = bool(version) and version_fits(version, self._version)
        return same or (not self._exact and version_key(version) > version_key(self._version))

    def _runnable(self, build: Build) -> Install | None:
        """Only its program must load: a build that cannot trace on this machine can still read reports."""
        folder = self._cache.fetcher.folder("local").resolve() / build["digest"][:24]
        with locked(f"{folder}.lock"):
            if not folder.is_dir():
                if not self._cache.build(build["digest"]):
                    return None
                with unfinished(folder.with_suffix(".part")) as partial:
                    payload.unpack(str(self._cache.payload(build["digest"])), build["files"], str(partial))
                    partial.rename(folder)
        install = rooted(build["install"], str(folder))
        install["version"] = layout_of(self._tool).ask_version(install)
        return install if install["version"] and self._fits(install["version"]) else None
