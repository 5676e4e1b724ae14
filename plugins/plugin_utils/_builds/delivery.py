# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gets a build onto a board: from a source or the cache, past the checks, through the upload, to the switch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._files import MIB
from ...module_utils._findings.model import Finding, Refusal, finding
from ...module_utils._store import adoption, installing, libraries
from ...module_utils._store.graphics import graphics_for
from ...module_utils._store.installing import Build
from ...module_utils._store.survey import Present, look_for
from ...module_utils._store.verdict import accept
from ...module_utils._typing import Json
from .._remote.upload import upload
from .._settings.builds import Wish
from . import choice
from .cache import Cache
from .fetcher import Fetcher, Voice, WouldDownload
from .lock_file import Entry
from .offers import Offer, Package
from .repositories import Request

if TYPE_CHECKING:
    from .provisioning import Provisioning


class Delivery:
    def __init__(self, provisioning: Provisioning) -> None:
        self._setup = provisioning
        self._action = action = provisioning.action
        self._call = action.board.call
        self._paths = provisioning.paths
        self._board = provisioning.board
        voice = Voice(action.tell, action.progress)
        self._cache = Cache(Fetcher(provisioning.builds, voice, provisioning.run, action.check_mode))

    def choose(self, wish: Wish) -> Entry | None:
        """Install the best build of the source. Answers with its lock entry, unless check mode stopped short."""
        graphics = self._call(graphics_for, tool=wish.tool, board=self._board)
        if wish.source.kind == "installed":
            return self._adopt(wish, None)

        def use(offer: Offer, packages: list[Package]) -> Entry | None:
            contents = self._cache.contents(packages)
            try:
                found = choice.pick(contents.installs(wish.tool), wish, self._board, offer.name)
                build = contents.build(found, offer.version)
            except WouldDownload as download:
                self._setup.report(wish, offer.version, offer.why, [f"downloaded {download}", "installed"], [])
                return None
            version = self._deliver(wish, build, offer.why)
            return self._entry(wish.source.label(), build, version, contents.packages)

        request = Request(self._cache.fetcher, wish, self._board, graphics)
        return choice.choose(request, self._setup.viewer_version, use)

    def restore(self, wish: Wish, entry: Entry) -> Entry | None:
        """Install the locked build: from the cache, or else from the locked packages."""
        if entry.source == "installed":
            return self._adopt(wish, entry)
        try:
            build = self._cache.build(entry.build) or self._rebuild(wish, entry)
        except WouldDownload as download:
            self._setup.report(wish, entry.version, "locked", [f"downloaded {download}", "installed"], [])
            return None
        build["install"]["version"] = entry.version or build["install"]["version"]
        self._deliver(wish, build, "locked")
        return entry._replace(build=build["digest"])

    def _rebuild(self, wish: Wish, entry: Entry) -> Build:
        if not entry.packages:
            raise Refusal(finding("lock_outdated", f"The lock file names no package for {wish.tool}."))
        contents = self._cache.contents(list(entry.packages))
        exact = wish._replace(version=entry.version, target_dir=entry.target_dir)
        build = contents.build(
            choice.pick(contents.installs(wish.tool), exact, self._board, entry.source), entry.version
        )
        # A package is pinned by its checksum. A folder has none, and is pinned by the build that it gave.
        if build["digest"] != entry.build and not all(package.sha256 for package in entry.packages):
            raise Refusal(finding("checksum_mismatch", f"{entry.source} no longer holds the locked {wish.tool}."))
        return build

    def _adopt(self, wish: Wish, entry: Entry | None) -> Entry:
        found = self._call(adoption.find_installed, paths=self._paths, tool=wish.tool)
        locked = [item for item in found if entry and item["version"] == entry.version]
        install = choice.pick(locked or found, wish, self._board, "The board")
        build = self._call(adoption.describe_installed, install=install)
        if entry and entry.build != build["digest"]:
            message = f"The board's own {wish.tool} in {install['root']} is no longer the one that was locked."
            if self._setup.setup.lock == "frozen":
                raise Refusal(finding("lock_outdated", message))
            remedy = "If nobody upgraded it, install its package again. Setup has verified it anew."
            self._action.findings.append(finding("lock_outdated", message, severity="warning", remedy=remedy))
        return self._entry("installed", build, self._deliver(wish, build, f"the board's own, in {install['root']}"), [])

    def _entry(self, source: str, build: Build, version: str | None, packages: list[Package]) -> Entry:
        target_dir = build["install"]["target_dir"]
        return Entry(self._setup.platform, source, version or "", target_dir, build["digest"], tuple(packages))

    def _deliver(self, wish: Wish, build: Build, why: str) -> str | None:
        """Answers with the version that the build turned out to be."""
        present = self._look_for(build)
        if present and not present["damaged"]:
            version = present["record"]["install"]["version"]
            installing.check_version(present["record"]["install"], wish.version)
            added = self._add_libraries(present["findings"])
            present = (self._look_for(build) if added else None) or present
            self._setup.keep(wish, present, why)
            return version
        if present:
            self._action.findings.append(_damage(present))
        checked = self._preflight(wish, build)
        if self._add_libraries(checked["findings"]):
            checked = self._preflight(wish, build)
        findings = accept(checked["findings"])
        change = "repaired" if present else "installed" if build["payload_size"] else "adopted"
        if self._action.check_mode:
            self._setup.report(wish, build["install"]["version"], why, [change], findings)
            return build["install"]["version"]
        done = self._install(wish, build, checked)
        changes = [f"{change} and proved", *(item for item in done["changes"] if item.startswith("pruned"))]
        self._setup.report(wish, done["version"], why, changes, _merged(findings, done["findings"]))
        return done["version"]

    def _look_for(self, build: Build) -> Present | None:
        if build["digest"] not in self._setup.survey["digests"]:
            return None
        keep, check_mode = self._setup.setup.keep_builds, self._action.check_mode
        return self._call(look_for, paths=self._paths, digest=build["digest"], keep=keep, check_mode=check_mode)

    def _preflight(self, wish: Wish, build: Build) -> Json:
        return self._call(
            installing.preflight,
            paths=self._paths,
            tool=wish.tool,
            digest=build["digest"],
            size=build["payload_size"] + sum(entry.get("size", 0) for entry in build["files"].values()),
            needs=build["needs"],
            check_mode=self._action.check_mode,
        )

    def _add_libraries(self, findings: list[Finding]) -> bool:
        """Answers whether the board's libraries changed."""
        packages = libraries.packages_for(findings) if self._setup.setup.system_libraries else []
        if not packages:
            return False
        if not self._action.check_mode:
            self._action.tell(f"installing {', '.join(packages)}")
            packages = self._call(libraries.install_packages, paths=self._paths, packages=packages)
        if packages:
            self._action.changed = True
            self._action.lines.append(
                f"apt {'would install' if self._action.check_mode else 'installed'} {', '.join(packages)}"
            )
        return bool(packages) and not self._action.check_mode

    def _install(self, wish: Wish, build: Build, checked: Json) -> installing.Installed:
        if build["payload_size"]:
            self._action.tell(f"sending {wish.tool} ({build['payload_size'] // MIB} MiB)")
            progress = self._action.progress(f"sending {wish.tool}")
            payload = self._cache.payload(build["digest"])
            upload(self._action.board, payload, checked["upload"], build["payload_sha256"], progress)
        terms: installing.Terms = {
            "board": self._board,
            "version": wish.version,
            "viewer_version": self._setup.viewer_version,
            "keep": self._setup.setup.keep_builds,
        }
        build = {**build, "needs": {}}
        return self._call(installing.install, paths=self._paths, build=build, checked=checked, terms=terms)


def _damage(present: Present) -> Finding:
    damaged, name = present["damaged"], present["record"]["name"]
    message = f"In {name}, {damaged[0]}{f' and {len(damaged) - 1} more' if damaged[1:] else ''} had changed or gone."
    return finding("install_damaged", message, evidence="\n".join(damaged[:50]), remedy="Setup installs it again.")


def _merged(predicted: list[Finding], seen: list[Finding]) -> list[Finding]:
    """The smoke profile meets again what the loader model foretold, which names the cause better."""
    lost = {capability for item in predicted for capability in item["blocks"]}
    return predicted + [item for item in seen if not item["blocks"] or set(item["blocks"]) - lost]
