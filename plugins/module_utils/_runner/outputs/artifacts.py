# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Brings what a workload wrote into its result. A file arrives whole, or it stays on the board."""

import contextlib
import errno
import glob
import os
import stat
from typing import BinaryIO, Dict, Iterator, List, Tuple

from ..._board.accounts import Account, account_of, acting_as
from ..._deletion import is_on_same_mount
from ..._files import MIB, free_bytes, make_folder, read_rebuildable, remove_file, write_json
from ..._links import open_folder, open_plain
from ..._records.finding import Finding, Refusal, as_warnings, error_findings, finding
from ..._records.job import Job
from ..._spool.batch import Current
from ..._spool.recorder import BatchRecorder
from ..._spool.spool import spool_of
from ..._tools.registry import command_builder_of
from ..._wording import counted
from ..deadlines import SAVING_GRACE_S, Deadline, Overdue, deadline_for, read_through
from .matching import Matches, Stamps, changed, find_matches, is_inside, stamp_of

MAX_ARTIFACTS = 1000
_BLOCK_BYTES = 512


class Artifacts:
    """Of the start of a program that the recorder has as its current one."""

    def __init__(self, recorder: BatchRecorder, job: Job, user: Account, current: Current) -> None:
        self.recorder = recorder
        self.job = job
        self.user = user
        self.folder = current["workdir"]
        self._patterns = [*job["artifacts"], *command_builder_of(job["tool"]).artifacts]
        self._figure_files = sorted({figure["file"] for figure in job["figures"].values() if figure["file"]})
        self._record = _record_path(recorder, current)
        self._at_start: Stamps = {}
        # The files as they were when they were last dealt with.
        self._known: Stamps = (read_rebuildable(self._record) or {}).get("stamps", {})
        self._unmatched: List[str] = []

    def note_start(self) -> None:
        if self._patterns:
            found = self._search(deadline_for(self.job, "listing the files that match artifacts"))
            self._at_start = {**found.stamps, **self.figure_stamps()}
            self._known = dict(self._at_start)
            write_json(self._record, {"stamps": self._known})

    def figure_stamps(self) -> Stamps:
        stamps = {}
        with acting_as(self.user):
            for name in self._figure_files:
                with contextlib.suppress(OSError):
                    status = os.lstat(self._source(name))
                    if stat.S_ISREG(status.st_mode):
                        stamps[name] = stamp_of(status)
        return stamps

    def gather(self, result: str, checksums: Dict[str, str], has_ended: bool) -> List[Finding]:
        """Take what was written since the last time. `checksums` gains those of the files that arrive."""
        if not self._patterns:
            return []
        deadline = deadline_for(self.job, "gathering the artifacts", SAVING_GRACE_S)
        transfer = _Transfer(self, result, deadline, has_ended)
        self._unmatched = []
        self.recorder.free_reserve_if_full()
        try:
            # Before the search, so that no limit keeps them out.
            for_figures = self.figure_stamps()
            for name in changed(self._known, for_figures):
                transfer.take(name, self._source(name), spare_bytes=0)
                self._known[name] = for_figures[name]
            self._gather_matches(self._search(deadline), transfer)
        except (Overdue, OSError) as error:
            transfer.give_up(error_findings(error)[0]["message"])
        checksums.update(transfer.checksums)
        # On a full disk, recovery would only take some files a second time.
        with contextlib.suppress(OSError):
            write_json(self._record, {"stamps": self._known})
        return transfer.findings()

    def unwritten(self) -> List[Finding]:
        message = "The workload wrote no file that matches {}."
        return [finding("artifact_missing", message.format(pattern)) for pattern in self._unmatched]

    def _gather_matches(self, found: Matches, transfer: "_Transfer") -> None:
        written = set(changed(self._at_start, found.stamps))
        spare_bytes = self.recorder.order["policy"]["min_free_mb"] // 2 * MIB
        taken = {os.path.realpath(self._source(name)) for name in self._figure_files}
        due = sorted(changed(self._known, found.stamps))
        for place, name in enumerate(name for name in due if not taken or self._real(name) not in taken):
            is_link = os.path.islink(os.path.join(self.folder, name))
            source = self._source(name) if is_link else os.path.join(self.folder, name)
            if place < MAX_ARTIFACTS:
                transfer.take(name, source, spare_bytes)
            else:
                transfer.leave(name, source, "A repeat brings at most {} artifacts.".format(MAX_ARTIFACTS))
            self._known[name] = found.stamps[name]
        # A figure says for itself that its file is missing.
        exempt = {"**", *map(glob.escape, self._figure_files)}
        self._unmatched = [key for key, names in found.by_pattern.items() if key not in exempt and not names & written]

    def _search(self, deadline: Deadline) -> Matches:
        with acting_as(self.user):
            return find_matches(self.folder, self._patterns, deadline)

    def _real(self, name: str) -> str:
        return os.path.realpath(os.path.join(self.folder, name))

    def _source(self, name: str) -> str:
        """A link is followed to another file of the working folder, and to no other."""
        real = self._real(name)
        return real if is_inside(real, self.folder) else os.path.join(self.folder, name)


class _Transfer:
    """One gathering. Only a fresh working folder is deleted later, so only its files are ever moved."""

    def __init__(self, owner: Artifacts, result: str, deadline: Deadline, ended: bool) -> None:
        batch = owner.recorder.batch
        self.checksums: Dict[str, str] = {}
        self._folder = owner.folder
        self._is_fresh = not owner.job["cwd"]
        self._user = owner.user
        self._result = result
        self._deadline = deadline
        self._has_ended = ended
        self._left_artifacts = spool_of(batch).left_artifacts
        self._shelter = os.path.join(self._left_artifacts, batch.id, os.path.relpath(result, batch.results))
        # Outside the result, so that a killed runner leaves no cut file in there.
        self._unfinished = os.path.join(batch.private, "artifact.part")
        self._findings: List[Finding] = []
        # The names that did not arrive, by why not and where they are.
        self._left: Dict[Tuple[str, str], List[str]] = {}

    def take(self, name: str, source: str, spare_bytes: int) -> None:
        self._deadline.check()
        path = os.path.join("artifacts", os.path.normpath(name))
        try:
            with self._above(source) as parent:
                self.checksums[path] = self._bring(parent, source, os.path.join(self._result, path), spare_bytes)
        except Overdue:
            raise
        except Refusal as refusal:
            self._findings += as_warnings(refusal.findings)
        except OSError as error:
            if os.path.lexists(source):
                self.leave(name, source, "{}.".format(error.strerror))

    def leave(self, name: str, source: str, why: str) -> None:
        self._deadline.check()
        place = self._folder if is_inside(source, self._folder) else os.path.dirname(os.path.realpath(source))
        if self._is_doomed(source):
            place, target = self._shelter, self._make_way(os.path.join(self._shelter, name))
            above, last = os.path.split(os.path.realpath(source))
            with contextlib.suppress(FileNotFoundError), open_folder(above) as parent:
                remove_file(target)
                if self._has_ended:
                    os.rename(last, target, src_dir_fd=parent)
                # A program that runs on may still need it, and may write over it.
                elif not self._copied(parent, last, target):
                    os.link(last, target, src_dir_fd=parent, follow_symlinks=False)
                    why += " The program still runs, and may change it."
        self._left.setdefault((why, place), []).append(name)

    def give_up(self, why: str) -> None:
        """Nothing says which files are still due, so all of the folder stays."""
        if not self._has_ended:
            message = "{} The remaining artifacts go with a later result.".format(why)
        elif self._is_fresh:
            place = self._make_way(self._shelter + "-working-folder")
            os.rename(self._folder, place)
            message = "{} The working folder stays on the board, as {}.".format(why, place)
        else:
            message = "{} The remaining artifacts stay on the board, in {}.".format(why, self._folder)
        self._findings.append(finding("artifact_left", message))

    def findings(self) -> List[Finding]:
        return self._findings + [
            finding("artifact_left", _left_message(names, place, why)) for (why, place), names in self._left.items()
        ]

    def _bring(self, parent: int, source: str, target: str, spare_bytes: int) -> str:
        with acting_as(self._user):
            content = open_plain(parent, os.path.basename(source))
        with content:
            status = os.fstat(content.fileno())
            self._deadline.allow_for(status.st_blocks * _BLOCK_BYTES)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if status.st_size + spare_bytes <= free_bytes(self._result):
                return self._copy(content, target)
            if not (self._has_ended and self._is_doomed(source) and status.st_nlink == 1):
                raise OSError(errno.ENOSPC, "The spool's disk has no room for a copy")
            checksum = read_through(content, self._deadline)
            os.fchown(content.fileno(), os.geteuid(), os.getegid())
            os.fchmod(content.fileno(), 0o644)
            os.rename(os.path.basename(source), target, src_dir_fd=parent)
            return checksum

    def _copied(self, parent: int, name: str, target: str) -> bool:
        """Only where as much room is left again."""
        with contextlib.suppress(OSError):
            with acting_as(self._user):
                content = open_plain(parent, name)
            with content:
                if 2 * os.fstat(content.fileno()).st_size < free_bytes(self._result):
                    return bool(self._copy(content, target))
        return False

    def _copy(self, content: BinaryIO, target: str) -> str:
        try:
            with open(self._unfinished, "wb") as copy:
                checksum = read_through(content, self._deadline, copy)
            os.replace(self._unfinished, target)
        finally:
            remove_file(self._unfinished)
        return checksum

    @contextlib.contextmanager
    def _above(self, source: str) -> Iterator[int]:
        with contextlib.ExitStack() as cleanup:
            with acting_as(self._user):
                parent = cleanup.enter_context(open_folder(os.path.dirname(source)))
            yield parent

    def _is_doomed(self, source: str) -> bool:
        """Whether it would be deleted with the working folder. What a link or a mount leads to is not."""
        return self._is_fresh and is_inside(source, self._folder) and is_on_same_mount(source, self._folder)

    def _make_way(self, path: str) -> str:
        make_folder(self._left_artifacts, 0o700)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path


def rescue_artifacts(recorder: BatchRecorder, job: Job, checksums: Dict[str, str]) -> List[Finding]:
    """After a start that did not reach its own gathering, and before its working folder is deleted."""
    current = recorder.progress["current"]
    if not current or not os.path.exists(_record_path(recorder, current)):
        return []
    try:
        artifacts = Artifacts(recorder, job, account_of(job["run_as"]), current)
        return artifacts.gather(recorder.next_folder(job), checksums, has_ended=True)
    except (Refusal, OSError) as error:
        return error_findings(error)


def _record_path(recorder: BatchRecorder, current: Current) -> str:
    return os.path.join(recorder.batch.private, current["session"] + ".json")


def _left_message(names: List[str], place: str, why: str) -> str:
    others = " and {}".format(counted(len(names) - 1, "other file")) if names[1:] else ""
    return "{}{} stayed on the board, in {}. {}".format(names[0], others, place, why)
