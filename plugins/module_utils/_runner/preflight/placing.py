# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puts a job's uploads into its working folder. In the user's own folder, what is in their way is set aside."""

import contextlib
import itertools
import os
import shutil
import stat
from typing import BinaryIO, Dict, Iterator, List, Optional, Tuple

from ..._board.accounts import Account, acting_as, hand_to
from ..._deletion import remove_tree
from ..._files import make_folder, nearest_existing, read_rebuildable, remove_file, require_room, write_json
from ..._links import has_entry, open_folder, open_plain
from ..._records.finding import Finding, Refusal, finding
from ..._records.job import Job, Upload
from ..._spool.recorder import BatchRecorder
from ..._spool.spool import spool_of
from ..._spool.uploads import missing, placed_path, stored_path
from ..deadlines import Deadline, copy_stream, deadline_for, read_through

_ASIDE = ".before-nsight"
# One name serves all, so that the next upload clears away what a killed runner left.
_UNFINISHED = ".boardlab-nsight-upload.tmp"
# With the suffix and its number, a name must still fit into 255 bytes.
_LONGEST_STEM = 230
_MAX_NAMED = 5
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def place_uploads(recorder: BatchRecorder, job: Job, folder: str, account: Account) -> None:
    if missing(spool_of(recorder.batch), [job]):
        message = "An uploaded file of {} was changed or deleted on the board.".format(job["name"])
        remedy = "Run the playbook again, which sends it anew."
        raise Refusal(finding("file_error", message, remedy=remedy))
    deadline = deadline_for(job, "placing the uploads")
    deadline.allow_for(sum(upload["size"] for upload in job["upload"]))
    if not job["cwd"]:
        _fill_fresh(recorder, job, folder, account, deadline)
    elif job["upload"]:
        _UsersFolder(recorder, job, folder, account, deadline).bring_up_to_date()


def _fill_fresh(recorder: BatchRecorder, job: Job, folder: str, account: Account, deadline: Deadline) -> None:
    """The folder becomes the user's only when root has finished with it."""
    size = sum(upload["size"] for upload in job["upload"])
    require_room("The working folder's copy of the uploads", folder, size, recorder.order["policy"]["min_free_mb"])
    make_folder(folder, 0o777 if job["container"] else 0o755)
    try:
        for upload in job["upload"]:
            deadline.check()
            target = os.path.join(folder, upload["path"])
            if not upload["sha256"]:
                make_folder(target, upload["mode"] | 0o700)
                continue
            # A copy, since a workload could write through a link to what later jobs rely on.
            source = stored_path(spool_of(recorder.batch), job, upload)
            with open(source, "rb") as content, open(target, "wb") as copy:
                copy_stream(content, copy, deadline)
            shutil.copystat(source, target)
    except Exception:
        remove_tree(folder)
        raise
    for upload in reversed(job["upload"]):
        hand_to(account, os.path.join(folder, upload["path"]))
    hand_to(account, folder)


class _UsersFolder:
    """It is changed with the user's rights. A file is the collection's only while it holds what was put there."""

    def __init__(self, recorder: BatchRecorder, job: Job, folder: str, account: Account, deadline: Deadline) -> None:
        self._recorder = recorder
        self._spool = spool_of(recorder.batch)
        self._job = job
        self._folder = folder
        self._account = account
        self._deadline = deadline
        # The size and checksum of each file that was put into a user's folder, by its real path.
        self._placed: Dict[str, Tuple[Optional[int], str]] = (read_rebuildable(placed_path(self._spool)) or {}).get(
            "placed", {}
        )
        self._set_aside: List[Tuple[str, str]] = []

    def bring_up_to_date(self) -> None:
        with acting_as(self._account):
            due = [upload for upload in self._job["upload"] if not self._is_there(upload)]
            outdated = {upload["path"]: self._own_size(upload) for upload in due}
        self._require_room(due, outdated)
        try:
            for upload in due:
                self._deadline.check()
                (self._put_file if upload["sha256"] else self._put_folder)(upload, outdated[upload["path"]] is not None)
        finally:
            if self._set_aside:
                self._recorder.remark(self._job, self._finding())
            if due:
                write_json(placed_path(self._spool), {"placed": self._placed})

    def _path(self, upload: Upload) -> str:
        return os.path.join(self._folder, upload["path"])

    def _real_path(self, upload: Upload) -> str:
        above, name = os.path.split(self._path(upload))
        return os.path.join(os.path.realpath(above), name)

    def _is_there(self, upload: Upload) -> bool:
        self._deadline.check()
        path = self._path(upload)
        if not upload["sha256"]:
            return os.path.isdir(path)
        with contextlib.suppress(OSError), _opened(path) as stream:
            if not self._holds(stream, upload["size"], upload["sha256"]):
                return False
            mode = stat.S_IMODE(os.fstat(stream.fileno()).st_mode)
            is_own = tuple(self._placed.get(self._real_path(upload), ())) == (upload["size"], upload["sha256"])
            # The user's equal file stays the user's, and is only made to run if the upload does.
            wanted = upload["mode"] if is_own else mode | (upload["mode"] & 0o111)
            if wanted != mode:
                os.fchmod(stream.fileno(), wanted)
            return True
        return False

    def _own_size(self, upload: Upload) -> Optional[int]:
        """None unless an earlier upload lies in its place, unchanged."""
        size, sha256 = self._placed.get(self._real_path(upload), (None, ""))
        with contextlib.suppress(OSError), _opened(self._path(upload)) as stream:
            return size if self._holds(stream, size, sha256) else None
        return None

    def _holds(self, stream: BinaryIO, size: Optional[int], sha256: str) -> bool:
        return os.fstat(stream.fileno()).st_size == size and read_through(stream, self._deadline) == sha256

    def _require_room(self, due: List[Upload], outdated: Dict[str, Optional[int]]) -> None:
        places: Dict[int, str] = {}
        needed: Dict[int, int] = {}
        for upload in due:
            place = nearest_existing(os.path.dirname(self._path(upload)))
            disk = os.stat(place).st_dev
            places.setdefault(disk, place)
            needed[disk] = needed.get(disk, 0) + upload["size"] - (outdated[upload["path"]] or 0)
        for disk, size in needed.items():
            holds_spool = disk == os.stat(self._spool.folder).st_dev
            spare_mb = self._recorder.order["policy"]["min_free_mb"] if holds_spool else 0
            require_room("The copy of the uploads", places[disk], size, spare_mb)

    def _put_folder(self, upload: Upload, over_own: bool) -> None:
        above, name = os.path.split(self._path(upload))
        with acting_as(self._account), open_folder(above, create=True) as parent:
            self._clear(parent, upload, over_own)
            os.mkdir(name, 0o777, dir_fd=parent)
            if os.geteuid() == 0:
                # Or the owner of the folder above could not delete it, nor a job with run_as renew what is in it.
                owner = os.fstat(parent)
                with contextlib.suppress(PermissionError):
                    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)

    def _put_file(self, upload: Upload, over_own: bool) -> None:
        """The user's file keeps its name until the upload is whole."""
        above, name = os.path.split(self._path(upload))
        source = stored_path(self._spool, self._job, upload)
        with open(source, "rb") as content, acting_as(self._account), open_folder(above, create=True) as parent:
            if over_own:
                # Its room may be needed.
                os.unlink(name, dir_fd=parent)
            remove_file(_UNFINISHED, dir_fd=parent)
            try:
                with open(os.open(_UNFINISHED, _NEW, 0o600, dir_fd=parent), "wb") as copy:
                    copy_stream(content, copy, self._deadline)
                    os.fchmod(copy.fileno(), upload["mode"])
                self._clear(parent, upload, over_own=False)
                os.rename(_UNFINISHED, name, src_dir_fd=parent, dst_dir_fd=parent)
            except OSError as error:
                raise OSError(error.errno, error.strerror, self._path(upload)) from None
            finally:
                remove_file(_UNFINISHED, dir_fd=parent)
            self._placed[self._real_path(upload)] = upload["size"], upload["sha256"]

    def _clear(self, parent: int, upload: Upload, over_own: bool) -> None:
        """Free the upload's name. No earlier file that was set aside is replaced, and none is made twice."""
        path = self._path(upload)
        above, name = os.path.split(path)
        if over_own or not has_entry(parent, name):
            remove_file(name, dir_fd=parent)
            return
        for aside in _names_aside(name):
            if not has_entry(parent, aside):
                os.rename(name, aside, src_dir_fd=parent, dst_dir_fd=parent)
            elif self._are_equal(path, os.path.join(above, aside)):
                os.unlink(name, dir_fd=parent)
            else:
                continue
            self._set_aside.append((path, aside))
            return

    def _are_equal(self, path: str, other: str) -> bool:
        with contextlib.suppress(OSError), _opened(path) as first, _opened(other) as second:
            sizes = {os.fstat(stream.fileno()).st_size for stream in (first, second)}
            return len(sizes) == 1 and read_through(first, self._deadline) == read_through(second, self._deadline)
        return False

    def _finding(self) -> Finding:
        moves = ["{} is now {}".format(*move) for move in self._set_aside]
        more = ", and so for {} more".format(len(moves) - _MAX_NAMED) if moves[_MAX_NAMED:] else ""
        message = "The board's own files were in the way of an upload: {}{}."
        return finding("file_set_aside", message.format("; ".join(moves[:_MAX_NAMED]), more))


@contextlib.contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    above, name = os.path.split(path)
    with open_folder(above) as parent, open_plain(parent, name) as stream:
        yield stream


def _names_aside(name: str) -> Iterator[str]:
    stem = os.fsdecode(os.fsencode(name)[:_LONGEST_STEM]) + _ASIDE
    return itertools.chain([stem], ("{}.{}".format(stem, number) for number in itertools.count(2)))
