# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sets up one board. Where the lock file and the board agree, that takes one call and nothing heavy is imported."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING

from ...module_utils._board.identity import BoardFacts
from ...module_utils._findings.model import Finding, Refusal, as_warnings, errors, finding
from ...module_utils._store import switching, system
from ...module_utils._store.survey import Present, survey
from ...module_utils._store.verdict import version_fits
from ...module_utils._tools.registry import TOOLS
from .._actions import BoardAction
from .._remote.board import Unreachable
from .._settings.boards import BoardSettings, ViewerSettings
from .._settings.builds import BuildSettings, SetupSettings, Wish
from .._terminal import shown
from .lock_file import Entry, LockFile
from .offers import UNSUITABLE

if TYPE_CHECKING:
    from .delivery import Delivery


class Provisioning:
    def __init__(self, action: BoardAction, tools_named: bool, run: str) -> None:
        """`run` is the same for all the boards of one task."""
        self.action = action
        self.run = run
        self.builds = BuildSettings(action.given)
        self.setup = SetupSettings(action.given)
        self.paths = BoardSettings(action.given).paths()
        self.viewer_version = ViewerSettings(action.given).viewer_version
        self._wishes = [self.builds.wish(tool, tools_named) for tool in self._tools(tools_named)]
        self._lock = LockFile(self.setup.lock_file)
        self._locked = self._lock.entries(action.host)
        self._settings = {name: getattr(self.setup, name) for name in system.UNCHANGED}

    def provision(self) -> None:
        action = self.action
        wanted = {wish.tool: self._locked.get(wish.tool, Entry("", "")).build for wish in self._wishes}
        keep, check_mode = self.setup.keep_builds, action.check_mode
        self.survey = action.board.call(
            survey, paths=self.paths, wanted=wanted, keep=keep, settings=self._settings, check_mode=check_mode
        )
        self.board: BoardFacts = self.survey["board"]
        action.findings += self.survey["findings"]
        action.outcome.update(board=self.board, tools={})
        entries = {wish.tool: self._attempt(wish) for wish in self._wishes}
        skipped = {tool: entry for tool, entry in entries.items() if entry and entry.skipped}
        if len(skipped) == len(entries):
            remedy = "Name a package for this board in nsight_nsys_source, nsight_ncu_source or nsight_ndld_source."
            raise Refusal(finding("no_build", "No tool could be installed on this board.", remedy=remedy))
        if not errors(action.findings):
            self._record(skipped)
            self._change_settings()

    @property
    def platform(self) -> str:
        """What a reflash changes."""
        board = self.board
        return f"{board['family']} {board['release'] or 'glibc ' + str(board['glibc'])} {board['arch']}"

    def keep(self, wish: Wish, present: Present, why: str) -> None:
        """Use a build that the board has whole."""
        record, changes = present["record"], present["pending"]
        if changes and not self.action.check_mode:
            changes = self.action.board.call(
                switching.switch, paths=self.paths, name=record["name"], keep=self.setup.keep_builds
            )
        self.report(wish, record["install"]["version"], why, changes, present["findings"])

    def report(self, wish: Wish, version: str | None, why: str, changes: list[str], findings: list[Finding]) -> None:
        action, command = self.action, self.survey["commands"][wish.tool]
        action.changed |= bool(changes)
        action.findings += as_warnings(findings)
        action.outcome["tools"][wish.tool] = {"version": version, "command": command}
        state = ("would change: " if action.check_mode else "") + ", ".join(changes) if changes else "in place"
        action.lines.append(f"{wish.tool} {version or 'of unknown version'} at {command} ({why}): {state}")

    def _tools(self, named: bool) -> list[str]:
        sourced = [tool for tool in TOOLS if getattr(self.builds, f"{tool}_source").kind != "auto"]
        return self.setup.tools if named else list(dict.fromkeys(self.setup.tools + sourced))

    def _attempt(self, wish: Wish) -> Entry | None:
        """One tool's failure does not stop the next."""
        try:
            entry = self._provide(wish)
        except Unreachable:
            raise
        except Refusal as refusal:
            for item in refusal.findings:
                item["remedy"] = item["remedy"].replace("nsight_TOOL_", f"nsight_{wish.tool}_")
            if wish.named or any(item["code"] not in UNSUITABLE for item in refusal.findings):
                self.action.findings += refusal.findings
                return None
            reason = refusal.findings[0]["message"]
            self.action.findings.append(_skipped(wish, reason, "warning"))
            return Entry(self.platform, wish.source.label(), skipped=reason.partition("\n")[0])
        if entry and not entry.skipped:
            self._record({wish.tool: entry})
        return entry

    def _provide(self, wish: Wish) -> Entry | None:
        entry = self._binding_entry(wish)
        if not entry:
            return self._delivery.choose(wish)
        if entry.skipped:
            self.action.lines.append(f"{wish.tool} skipped: {entry.skipped}")
            self.action.findings.append(_skipped(wish, entry.skipped, "info"))
            return entry
        if wish.source.files and all(map(os.path.exists, wish.source.files)):
            self._notice_local_change(wish, entry)
        present = self.survey["present"][wish.tool]
        if present and not present["damaged"] and not (self.setup.system_libraries and present["findings"]):
            self.keep(wish, present, "locked")
            return entry
        return self._delivery.restore(wish, entry)

    def _binding_entry(self, wish: Wish) -> Entry | None:
        """The lock file's entry, unless the build is to be chosen anew."""
        entry = self._locked.get(wish.tool)
        if self.setup.lock == "update":
            return None
        objection = self._objection(wish, entry) if entry else "has no entry"
        if not objection:
            return entry
        message = f"For {wish.tool} on this board, {shown(self._lock.path)} {objection}."
        if self.setup.lock == "frozen":
            raise Refusal(finding("lock_outdated", message))
        if entry and entry.platform != self.platform:
            remedy = "Setup chooses anew. Commit the lock file."
            self.action.findings.append(finding("lock_outdated", message, severity="warning", remedy=remedy))
        return None

    def _objection(self, wish: Wish, entry: Entry) -> str:
        """Why the entry no longer answers what the variables ask. One that was left at auto asks nothing."""
        if entry.platform != self.platform:
            return f"was written for {entry.platform}, and the board is now {self.platform}"
        if wish.source.kind != "auto" and wish.source.label() != entry.source:
            return f"has the source {entry.source}, not {wish.source.label()}"
        if entry.skipped:
            return "says that it was skipped" if wish.named else ""
        if not version_fits(entry.version, wish.version):
            return f"has version {entry.version}, not {wish.version}"
        if not {package.sha256 for package in entry.packages}.issuperset(wish.sha256):
            return "has another checksum"
        if wish.target_dir not in ("", entry.target_dir):
            return f"has {entry.target_dir}, not {wish.target_dir}"
        return self._viewer_objection(wish, entry) if self.viewer_version else ""

    def _viewer_objection(self, wish: Wish, entry: Entry) -> str:
        from .choice import opens_in

        # A file, or the board, has the one version, so there is nothing to choose.
        if wish.source.kind in ("files", "installed") or opens_in(self.viewer_version, wish.tool, entry.version):
            return ""
        return f"has version {entry.version}, whose reports the viewer, {self.viewer_version}, cannot open"

    def _notice_local_change(self, wish: Wish, entry: Entry) -> None:
        from .cache import Cache
        from .fetcher import Fetcher, Voice

        if Cache(Fetcher(self.builds, Voice(self.action.tell))).has_moved_on(wish.tool, entry):
            message = f"{entry.source} has changed since it was locked. The board keeps the locked {wish.tool}."
            self.action.findings.append(finding("lock_outdated", message, severity="warning"))

    @functools.cached_property
    def _delivery(self) -> Delivery:
        from .delivery import Delivery

        return Delivery(self)

    def _record(self, entries: dict[str, Entry]) -> None:
        new = {tool: entry for tool, entry in entries.items() if entry != self._locked.get(tool)}
        if new and not self.action.check_mode and self.setup.lock != "frozen":
            self._lock.record(self.action.host, new)

    def _change_settings(self) -> None:
        changes = self.survey["pending_settings"]
        if changes and not self.action.check_mode:
            changes = self.action.board.call(
                system.apply_settings, paths=self.paths, board=self.board, settings=self._settings
            )
        if changes:
            self.action.changed = True
            self.action.lines.append(("would set " if self.action.check_mode else "set ") + ", ".join(changes))


def _skipped(wish: Wish, reason: str, severity: str) -> Finding:
    remedy = f"If you want {wish.tool}, set nsight_{wish.tool}_source. If not, leave it out of nsight_tools."
    return finding("tool_skipped", f"{wish.tool} is skipped. {reason}", severity=severity, remedy=remedy)
