# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives the machine that opens reports a GUI that matches the fleet, and the boards' target directories."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._board.identity import identify
from ...module_utils._records.board import BoardFacts
from ...module_utils._records.finding import Finding, Refusal, bad_input, finding
from ...module_utils._store import payload
from ...module_utils._tools.registry import TOOLS, layout_of
from ...module_utils._versions import opens, release_of, version_fits, version_key
from .._config.boards import ViewerSettings
from .._config.builds import BuildSettings, ToolRequest, WorkstationSettings
from .._config.sources import Source
from .._sources import repositories
from .._sources.catalog import tool_facts
from .._sources.fetcher import Fetcher, WouldDownload
from .._sources.offers import Offer
from .._terminal import ProgressLog
from . import viewers
from .cache import Cache, unfinished
from .slimming import take_folder
from .viewers import Viewer


class FleetBuild(NamedTuple):
    host: str
    tool: str
    version: str
    target_dir: str
    # Empty for a build that the collection did not install.
    digest: str
    board: BoardFacts


class Workstation:
    def __init__(self, given: Mapping[str, Any], check_mode: bool, tell: Callable[[str], None]) -> None:
        self.changed = False
        self.findings: list[Finding] = []
        self._settings = WorkstationSettings(given)
        self._stated_viewer = ViewerSettings(given).viewer_version
        self._check_mode = check_mode
        self._tell = tell
        self._cache = Cache(Fetcher(BuildSettings(given), ProgressLog(tell), check_mode=check_mode))
        self._system = viewers.system_name()

    def equip(self, fleet: list[FleetBuild]) -> None:
        tools = [tool for tool in TOOLS if tool_facts(tool)["gui"] and any(build.tool == tool for build in fleet)]
        if not tools:
            raise Refusal(finding("not_installed", "No board has nsys or ncu, so there is no version to match."))
        for tool in tools:
            self._equip(tool, [build for build in fleet if build.tool == tool])
        if self._system != "Linux":
            self._tell(
                f"The {self._system} GUI has no target directory for Tegra boards, so it cannot launch on them. "
                "Run boardlab.nsight.profile in place of remote launch, and open the report that it fetches."
            )

    def _equip(self, tool: str, builds: list[FleetBuild]) -> None:
        newest = max(builds, key=lambda build: version_key(build.version))
        needed, title = release_of(newest.version), tool_facts(tool)["title"]
        self._tell(f"{title} {needed} or later is needed, for {newest.host}")
        found = viewers.find_viewers(tool, self._system, self._settings.workstation_dir)
        obstacles: list[str] = []
        if self._system == "Linux" and not any(version_fits(viewer.version, needed) for viewer in found):
            try:
                found += self._install(
                    newest, obstacles, only_exact=any(opens(viewer.version, needed) for viewer in found)
                )
            except WouldDownload as download:
                self._change(f"would download and install {download}")
                return
        for viewer in found:
            self._tell(f"{title} {viewer.version} at {viewer.program}")
            for build in builds if self._system == "Linux" else []:
                self._add_target(viewer, build)
        versions = [viewer.version for viewer in found]
        if self._stated_viewer and layout_of(tool).opens_in_viewer and self._system != "Linux":
            versions = [self._stated_viewer]
        self._judge(title, needed, versions, obstacles)

    def _judge(self, title: str, needed: str, versions: list[str], obstacles: list[str]) -> None:
        if any(opens(version, needed) for version in versions):
            return
        remedy = f"Install {title} {needed} or later for {self._system}, from https://developer.nvidia.com."
        if obstacles:
            remedy = f"Set nsight_workstation_source to the Linux installer of {title} {needed} or later."
        details = "".join(f"\n    {obstacle}" for obstacle in obstacles)
        if versions:
            message = f"{title} {max(versions, key=version_key)} cannot open the reports of {needed}.{details}"
            self.findings.append(finding("viewer_too_old", message, severity="error", remedy=remedy))
        else:
            message = f"No {title} was found on this machine.{details}"
            severity = "error" if obstacles else "warning"
            self.findings.append(finding("viewer_needed", message, severity=severity, remedy=remedy))

    def _install(self, build: FleetBuild, obstacles: list[str], only_exact: bool) -> list[Viewer]:
        """The build's own version if a source has it, or else the nearest newer one."""
        needed = release_of(build.version)
        offered = list(self._offers(build, obstacles))
        exact = [item for item in offered if version_fits(item.version, needed)]
        newer = [item for item in offered if not only_exact and opens(item.version, needed)]
        chosen = exact or sorted(newer, key=lambda item: version_key(item.version))
        if not chosen:
            obstacles.append(f"No source offers {needed} or later for this machine.")
            return []
        tree = self._cache.contents(chosen[0].packages()).tree()
        for viewer in viewers.viewers_in(tree, build.tool):
            viewer = viewer._replace(
                version=viewer.version or chosen[0].version or viewers.ask_version(viewer, build.tool)
            )
            if opens(viewer.version, needed):
                return [self._copy(viewer, build.tool)]
        obstacles.append(f"{chosen[0].name} holds no GUI of {needed} or later for this machine.")
        return []

    def _offers(self, build: FleetBuild, obstacles: list[str]) -> Iterator[Offer]:
        request = ToolRequest(
            build.tool, self._settings.workstation_source, sha256=tuple(self._settings.workstation_sha256)
        )
        if request.source.kind == "auto":
            given = self._cache.fetcher.settings.request(build.tool)
            request = ToolRequest(build.tool, given.source, sha256=given.sha256)
        from_nvidia = request.source.kind in ("auto", "jetson", "installed")
        query = repositories.OfferQuery(
            self._cache.fetcher,
            request._replace(source=Source("devtools")) if from_nvidia else request,
            {**identify(), "cuda": None},
            {"cuda": None, "compute_capabilities": []},
            gui=True,
        )
        lookups: list[Callable[[], list[Offer]]] = [lambda: list(repositories.offers(query))]
        release = build.board["release"]
        if from_nvidia and release and build.board["family"] == "jetson" and query.board["arch"] == "x86_64":
            lookups.insert(0, lambda: repositories.jetson_index(query, release))
        for lookup in lookups:
            try:
                yield from (item for item in lookup() if not item.objection)
            except Refusal as refusal:
                obstacles.append(str(refusal))

    def _copy(self, viewer: Viewer, tool: str) -> Viewer:
        root = self._settings.workstation_dir / f"{tool}-{viewer.version}"
        installed = Viewer(viewer.version, root, root / viewer.program.relative_to(viewer.root))
        if not installed.program.exists():
            self._change(f"{'would install' if self._check_mode else 'installed'} {root}")
            self._put(root, lambda partial: take_folder(viewer.root.resolve(), partial))
        return viewer if self._check_mode else installed

    def _add_target(self, viewer: Viewer, build: FleetBuild) -> None:
        """A GUI launches only target directories of its own version."""
        place = os.path.join(tool_facts(build.tool)["targets_in"], build.target_dir)
        folder = viewer.root / place
        if not version_fits(viewer.version, release_of(build.version)) or folder.exists():
            return
        cached = self._cache.build(build.digest) if build.digest else None
        if not cached or not os.access(viewer.root, os.W_OK):
            remedy = (
                f"Let this user write to {viewer.root}." if cached else f"Run setup for {build.host} from here first."
            )
            message = f"{viewer.root} lacks {build.target_dir}, so its GUI cannot launch on {build.host}."
            self.findings.append(finding("wrong_target_directory", message, severity="warning", remedy=remedy))
            return
        files = {
            name.removeprefix(f"{place}/"): entry
            for name, entry in cached["files"].items()
            if name.startswith(f"{place}/")
        }
        self._change(f"{'would add' if self._check_mode else 'added'} {folder}")
        self._put(folder, lambda partial: payload.unpack(str(self._cache.payload(build.digest)), files, str(partial)))

    def _put(self, folder: Path, fill: Callable[[Path], None]) -> None:
        """The folder appears whole or not at all."""
        if not self._check_mode:
            if folder.exists() and any(folder.iterdir()):
                raise bad_input(f"{folder} exists and holds no GUI.", "Move it away, or set nsight_workstation_dir.")
            with unfinished(folder.with_name(f".{folder.name}.part")) as partial:
                fill(partial)
                partial.rename(folder)

    def _change(self, text: str) -> None:
        self.changed = True
        self._tell(text)
