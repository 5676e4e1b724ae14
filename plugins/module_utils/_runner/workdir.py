# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's working folder: uploads go in, artifacts come out."""

import contextlib
import glob
import os
import shutil
import stat
from typing import BinaryIO, Dict, List, Tuple

from .._board.accounts import Account, acting_as, hand_to
from .._files import MIB, sha256_of_stream
from .._links import open_folder
from .._records.finding import Finding, Refusal, as_warnings, finding
from .._records.job import Job, Upload
from .._spool.folders import make_folder
from .._spool.spool import Spool
from .._spool.uploads import missing, stored_path

MAX_ARTIFACTS = 1000

Stamps = Dict[str, Tuple[int, int]]


def place_uploads(spool: Spool, job: Job, folder: str, account: Account) -> None:
    if missing(spool, [job]):
        message = "An uploaded file of {} was changed or deleted on the board.".format(job["name"])
        remedy = "Run the playbook again, which sends it anew."
        raise Refusal(finding("file_error", message, remedy=remedy))
    (_copy_into if job["cwd"] else _fill_fresh)(spool, job, folder, account)


def _fill_fresh(spool: Spool, job: Job, folder: str, account: Account) -> None:
    """Fill a fresh folder. It becomes the user's only when root has finished with it."""
    make_folder(folder, 0o777 if job["container"] else 0o755)
    for upload in job["upload"]:
        target = os.path.join(folder, upload["path"])
        if not upload["sha256"]:
            make_folder(target, upload["mode"] | 0o700)
            continue
        # A copy, since a workload could write through a link to what later jobs rely on.
        shutil.copy2(stored_path(spool, job, upload), target)
    for upload in reversed(job["upload"]):
        hand_to(account, os.path.join(folder, upload["path"]))
    hand_to(account, folder)


def _copy_into(spool: Spool, job: Job, folder: str, account: Account) -> None:
    """Bring the user's own folder up to date, with the user's rights."""
    for upload in job["upload"]:
        if not upload["sha256"]:
            with acting_as(account), open_folder(os.path.join(folder, upload["path"]), create=True):
                continue
        above, name = os.path.split(os.path.join(folder, upload["path"]))
        source = stored_path(spool, job, upload)
        with open(source, "rb") as content, acting_as(account), open_folder(above, create=True) as parent:
            if not _is_same(parent, name, upload):
                _replace(parent, name, content, upload["mode"])


def _replace(parent: int, name: str, content: BinaryIO, mode: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=parent)
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as target:
        shutil.copyfileobj(content, target, MIB)
        os.fchmod(target.fileno(), mode)


def _is_same(parent: int, name: str, upload: Upload) -> bool:
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as stream:
            status = os.fstat(stream.fileno())
            alike = (status.st_mode, status.st_size) == (stat.S_IFREG | upload["mode"], upload["size"])
            return alike and sha256_of_stream(stream) == upload["sha256"]
    except OSError:
        return False


def stamps(folder: str, patterns: List[str], account: Account) -> Stamps:
    """The time and size of each plain file that the patterns match, by its path in the folder."""
    found = {}
    with acting_as(account):
        for pattern in patterns:
            for match in glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True):
                is_folder = os.path.isdir(match) and not os.path.islink(match)
                inside = [os.path.join(top, name) for top, _, names in os.walk(match) for name in names] * is_folder
                for path in inside or [match]:
                    status = os.lstat(path)
                    if stat.S_ISREG(status.st_mode):
                        found[os.path.relpath(path, folder)] = (status.st_mtime_ns, status.st_size)
    return found


def changed(earlier: Stamps, now: Stamps) -> List[str]:
    """A file that an earlier run left would pass for this run's."""
    return [name for name, stamp in now.items() if earlier.get(name) != stamp]


def unwritten(folder: str, patterns: List[str], earlier: Stamps, account: Account) -> List[Finding]:
    return [
        finding("artifact_missing", "The workload wrote no file that matches {}.".format(pattern))
        for pattern in patterns
        if pattern != "**" and not changed(earlier, stamps(folder, [pattern], account))
    ]


def gather(folder: str, written: List[str], account: Account, destination: str) -> List[Finding]:
    """Copy these files into a result's folder."""
    findings = []
    if len(written) > MAX_ARTIFACTS:
        message = "{} files match artifacts; the first {} were kept.".format(len(written), MAX_ARTIFACTS)
        findings.append(finding("artifact_missing", message, remedy="Pack them into one file with after."))
    for name in sorted(written)[:MAX_ARTIFACTS]:
        target = os.path.join(destination, "artifacts", name)
        try:
            with acting_as(account), open_folder(os.path.join(folder, os.path.dirname(name))) as parent:
                source = os.open(os.path.basename(name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except Refusal as refusal:
            findings += as_warnings(refusal.findings)
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(source, "rb") as content, open(target, "wb") as copy:
            shutil.copyfileobj(content, copy, MIB)
    return findings
