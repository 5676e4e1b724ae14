# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's working folder: uploads go in, artifacts come out."""

import filecmp
import glob
import os
import shutil
import stat
from typing import Dict, List, Tuple

from .._board.accounts import Account, acting_as, hand_to
from .._files import MIB, remove_file
from .._records.finding import Finding, Refusal, finding
from .._records.job import Job
from .._spool.spool import Spool, make_folder
from .._spool.uploads import missing, stored_path

MAX_ARTIFACTS = 1000

Stamps = Dict[str, Tuple[int, int]]


def place_uploads(spool: Spool, job: Job, folder: str, account: Account) -> None:
    if missing(spool, [job]):
        message = "An uploaded file of {} was changed or deleted on the board.".format(job["name"])
        remedy = "Run the playbook again, which sends it anew. A workload should copy an upload before writing to it."
        raise Refusal(finding("file_error", message, remedy=remedy))
    (_copy_into if job["cwd"] else _link_into)(spool, job, folder, account)


def _link_into(spool: Spool, job: Job, folder: str, account: Account) -> None:
    """Fill a fresh folder. It becomes the user's only when root has finished with it."""
    make_folder(folder, 0o777 if job["container"] else 0o755)
    for upload in job["upload"]:
        target = os.path.join(folder, upload["path"])
        if not upload["sha256"]:
            make_folder(target, upload["mode"] | 0o700)
            continue
        try:
            os.link(stored_path(spool, job, upload), target)
        except OSError:
            shutil.copy2(stored_path(spool, job, upload), target)
    for upload in reversed(job["upload"]):
        hand_to(account, os.path.join(folder, upload["path"]))
    hand_to(account, folder)


def _copy_into(spool: Spool, job: Job, folder: str, account: Account) -> None:
    """Bring the user's own folder up to date, with the user's rights."""
    if job["upload"]:
        with acting_as(account):
            os.makedirs(folder, exist_ok=True)
    for upload in job["upload"]:
        source, target = stored_path(spool, job, upload), os.path.join(folder, upload["path"])
        if not upload["sha256"]:
            with acting_as(account):
                os.makedirs(target, exist_ok=True)
        elif not _is_same(source, target):
            with open(source, "rb") as content, acting_as(account):
                remove_file(target)
                with open(target, "xb") as copy:
                    shutil.copyfileobj(content, copy, MIB)
                    os.fchmod(copy.fileno(), upload["mode"])


def _is_same(source: str, target: str) -> bool:
    if not os.path.isfile(target) or os.stat(source).st_mode != os.stat(target).st_mode:
        return False
    return filecmp.cmp(source, target, shallow=False)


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


def gather(folder: str, patterns: List[str], earlier: Stamps, account: Account, destination: str) -> List[Finding]:
    """Copy the files that this run wrote. One left by an earlier run would pass for this run's."""
    findings = []
    written = set()
    for pattern in patterns:
        matched = {name for name, stamp in stamps(folder, [pattern], account).items() if earlier.get(name) != stamp}
        written |= matched
        if not matched and pattern != "**":
            findings.append(finding("artifact_missing", "The workload wrote no file that matches {}.".format(pattern)))
    if len(written) > MAX_ARTIFACTS:
        message = "{} files match artifacts; the first {} were kept.".format(len(written), MAX_ARTIFACTS)
        findings.append(finding("artifact_missing", message, remedy="Pack them into one file with after."))
    for name in sorted(written)[:MAX_ARTIFACTS]:
        target = os.path.join(destination, "artifacts", name)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with acting_as(account):
            source = os.open(os.path.join(folder, name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(source, "rb") as content, open(target, "wb") as copy:
            shutil.copyfileobj(content, copy, MIB)
    return findings
