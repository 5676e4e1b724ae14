# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Decides, before anything starts, whether a job can work on this board."""

import os
from typing import Dict, List, NamedTuple

from .._board import power
from .._compat.system import check_system, check_viewer
from .._records.board import BoardFacts
from .._records.build import Install
from .._records.finding import Finding, Refusal, bad_input, errors, finding
from .._records.job import Job, Order
from .._store.builds import abi_findings
from .._tools.command import Plan
from .._tools.registry import command_builder_of
from .container import ContainerLaunch
from .launch import Launch
from .safety import check_root_job
from .service import ServiceLaunch

# Programs that hand the work to another user or to a daemon: the profiler exits 0 having recorded nothing.
_ESCAPES = ("sudo", "su", "runuser", "setpriv", "doas", "pkexec", "systemd-run")
_ENGINES = ("docker", "podman", "nerdctl", "nvidia-docker", "docker-compose")
_SHELLS = ("sh", "bash", "dash", "zsh")
_WRAPPERS = ("env", "nice", "time", "timeout", "taskset", "stdbuf", "nohup", "exec", "chrt", "numactl")


class Prepared(NamedTuple):
    install: Install
    plan: Plan
    findings: List[Finding]


def launch_for(plan: Plan) -> Launch:
    """A launch serves one capture."""
    if plan.job["container"]:
        return ContainerLaunch(plan, plan.job["container"])
    return ServiceLaunch(plan) if plan.job["service"] else Launch(plan)


class Preflight:
    def __init__(self, order: Order, board: BoardFacts, spool: str) -> None:
        self._order = order
        self._board = board
        self._spool = spool
        self._board_findings: Dict[str, List[Finding]] = {}

    def prepare(self, job: Job) -> Prepared:
        """The job fitted to its build, with the warnings that bear on it; or a Refusal."""
        install = self._order["installs"].get(job["tool"])
        if not install or not os.path.exists(install["executable"]):
            raise Refusal(finding("not_installed", "{} is not installed on this board.".format(job["tool"])))
        plan = command_builder_of(job["tool"]).plan(install, job)
        if not plan.workload and not job["service"]:
            raise bad_input("The command of {} has options and no program to profile.".format(job["name"]))
        launch = launch_for(plan)
        findings = plan.findings + escapes(plan.workload) + power.check(job["power_mode"], job["lock_clocks"])
        if self._order["trigger"] == "timer" and os.geteuid() == 0:
            findings += check_root_job(self._order, plan, launch.user, self._spool)
        about_build = self._about_board(install) + ([] if job["container"] else abi_findings(install))
        for item in about_build + ([] if errors(findings) else launch.check(install)):
            if not item["blocks"] or set(item["blocks"]) & set(plan.needs):
                findings.append(item)
        # The report is still worth having, since its summary reads without a viewer.
        findings += check_viewer(install, self._order["policy"]["viewer_version"])
        if errors(findings):
            raise Refusal(*findings)
        return Prepared(install, plan, findings)

    def _about_board(self, install: Install) -> List[Finding]:
        if install["tool"] not in self._board_findings:
            self._board_findings[install["tool"]] = check_system(install, self._board)
        return self._board_findings[install["tool"]]


def escapes(command: List[str]) -> List[Finding]:
    """An error when the command itself is such a program; a warning when a shell script in it seems to use one."""
    names = [os.path.basename(word) for word in command]
    wrapped = names if names[:1] and names[0] in _WRAPPERS else names[:1]
    direct = [name for name in wrapped if name in _ESCAPES + _ENGINES]
    if direct:
        return [finding("escapes_profiler", "The profiler records nothing behind {}.".format(direct[0]))]
    if set(wrapped) & set(_SHELLS):
        words = " ".join(command).replace(";", " ").replace("(", " ").split()
        scripted = [word for word in map(os.path.basename, words) if word in _ESCAPES + _ENGINES]
        if scripted:
            message = "The command's script uses {}, behind which the profiler records nothing.".format(scripted[0])
            return [finding("escapes_profiler", message, severity="warning")]
    return []
