# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's `before` and `after` commands."""

import os
from typing import List

from ..._board.accounts import Account
from ..._records.finding import Finding, Refusal, error_findings, finding
from ..._records.job import DEFAULT_TIMEOUT_S
from ..deadlines import Deadline
from ..launches.launch import SESSION_VARIABLE, Capture, locate, workload_variables
from ..processes import finish_by, spawn
from .supervisor import describe_status

# After a stop. `after` puts the board back, so it still gets some time.
_GRACE_S = {"before": 0, "after": 30}


def run_hook(name: str, command: List[str], capture: Capture, user: Account, log: str) -> List[Finding]:
    if not command:
        return []
    job = capture.plan.job
    env = workload_variables(job["env"], user, capture.search_path)
    limit = job["timeout"] or DEFAULT_TIMEOUT_S
    try:
        located = locate(command, capture.workdir, env["PATH"], user)
        # Python 3.6 cannot open a FIFO with "ab".
        with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), "wb") as output:
            hook = spawn(located, user, {**env, SESSION_VARIABLE: capture.session}, output, capture.workdir)
    except (Refusal, OSError) as error:
        return [finding("hook_failed", "{}: {}".format(name, error_findings(error)[0]["message"]))]
    deadline = Deadline("running " + name, limit, _GRACE_S[name])
    status = finish_by(hook, deadline)
    if status is None and deadline.is_stopped():
        return [finding("interrupted", "The runner was told to stop during {}.".format(name))]
    if status is None:
        return [finding("hook_failed", "{} still ran after {:g} s.".format(name, limit))]
    return [finding("hook_failed", "{} ended with {}.".format(name, describe_status(status)))] if status else []
