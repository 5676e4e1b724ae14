# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a result's report in a process of its own, which can be ended in the middle of an export or a query."""

import contextlib
import functools
import json
import os
import re
import select
from typing import List, Optional, cast

from .._deletion import remove_tree
from .._files import names_like
from .._records.build import Install
from .._records.finding import Finding, Refusal, error_findings, finding
from .._records.manifest import ReadOptions
from .._tools.reader import MOVE_THE_WORK, SCRATCH_PREFIX, Reader
from .deadlines import SAVING_GRACE_S, Deadline
from .processes import carrying, descendants, die_with_parent, is_alive, kill_all


def read_report(reader: Reader, folder: str, install: Install, options: ReadOptions) -> List[Finding]:
    """Raises Overdue, and then leaves the folder fit to be read elsewhere."""
    # The tool's programs have the options' timeout, and the slim export has as long again.
    deadline = Deadline("reading the report", 2 * options["timeout"], SAVING_GRACE_S)
    before = set(os.listdir(folder))
    ours, theirs = os.pipe()
    pid = os.fork()
    if not pid:
        try:
            # It shares the runner's hold on the batch and the board.
            die_with_parent()
            with open(theirs, "w") as answer:
                json.dump(_findings_of(reader, folder, install, options), answer)
        finally:
            os._exit(0)
    os.close(theirs)
    try:
        with open(ours, "rb") as pipe:
            while not select.select([pipe], [], [], 0.1)[0]:
                deadline.check()
            findings = _decoded(pipe.read())
        if findings is None:
            message = "Reading the report was killed, probably for lack of memory."
            raise Refusal(finding("export_failed", message, remedy="Capture less. " + MOVE_THE_WORK))
    except Refusal:
        tree = descendants(pid) | {pid}
        kill_all(lambda: set(filter(is_alive, tree)))
        # A report that was converted is all that is left of its stream.
        converted = set(reader.report_names) if before - set(os.listdir(folder)) else set()
        for name in set(os.listdir(folder)) - before - converted:
            remove_tree(os.path.join(folder, name))
        raise
    finally:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
    return findings


def end_reading(folder: str) -> None:
    """An import or export outlives a killed runner, and would go on changing the result."""
    for name in names_like(folder, re.escape(SCRATCH_PREFIX) + ".*"):
        kill_all(functools.partial(carrying, "TMPDIR=" + os.path.join(folder, name)))
        remove_tree(os.path.join(folder, name))


def _findings_of(reader: Reader, folder: str, install: Install, options: ReadOptions) -> List[Finding]:
    try:
        return reader.finish(folder, install, options)
    except Exception as error:
        return error_findings(error)


def _decoded(answer: bytes) -> Optional[List[Finding]]:
    try:
        return cast(List[Finding], json.loads(answer.decode()))
    except ValueError:
        return None
