# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs one job: its working folder, its conditions, and each repeat from `before` to the manifest."""

import os
from typing import Callable, Dict, List

from .._board import power
from .._board.telemetry import Telemetry
from .._files import MIB, free_bytes
from .._findings.model import Finding, Refusal, errors, explain, finding
from .._paths import expand
from .._reports.diagnose import read_log
from .._tools.reader import Request
from .._tools.registry import launcher_of, reader_of
from .._typing import Json
from . import clock, workdir
from .accounts import is_other
from .capture import despite_false_starts, record
from .job import DEFAULT_TIMEOUT_S
from .output import OutputLog
from .preflight import Prepared, venue_for
from .processes import finish_within, spawn, sweep
from .results import Ledger
from .scratch import Scratch
from .spool import discard_tree, make_folder, tree_bytes
from .supervision import Supervisor, describe_status, finishing_limit
from .venue import SESSION_VARIABLE, Capture, Venue, locate, workload_variables

_COOL_DOWN_LIMIT_S = 900


class JobRun:
    def __init__(self, ledger: Ledger, prepared: Prepared, interrupted: Callable[[], bool]) -> None:
        self._ledger = ledger
        self._prepared = prepared
        self._interrupted = interrupted
        self._job = prepared.plan.job
        self._policy = ledger.order["policy"]
        self._launcher = launcher_of(self._job["tool"])
        self._user = venue_for(prepared.plan).user
        cwd = self._job["cwd"]
        if cwd == "~" or cwd.startswith("~/"):
            cwd = self._user.home + cwd[1:]
        self._workdir = expand(cwd) if cwd else os.path.join(ledger.batch.private, "work")

    def run(self) -> None:
        job, batch = self._job, self._ledger.batch
        try:
            self._open_private_folder()
            workdir.furnish(batch.spool, job, self._workdir, self._user)
            if not os.path.isdir(self._workdir):
                raise Refusal(finding("workload_failed", "The cwd {} does not exist.".format(self._workdir)))
            power.apply(job["power_mode"], job["lock_clocks"], batch.folder)
            for repeat in range(1, job["repeat"] + 1):
                if self._interrupted():
                    raise Refusal(finding("interrupted", "The runner was told to stop before this run."))
                count = " ({} of {})".format(repeat, job["repeat"]) if job["repeat"] > 1 else ""
                self._ledger.announce("profiling {}{}".format(job["name"], count))
                self._run_repeat()
        finally:
            discard_tree(batch.private)
            self._ledger.progress["findings"] += power.restore(batch.folder)

    def _open_private_folder(self) -> None:
        """Reports pass through it, so only the workload's user may enter."""
        private = make_folder(self._ledger.batch.private, 0o700)
        if is_other(self._user):
            os.chown(private, 0, self._user.gid)
            os.chmod(private, 0o710)

    def _run_repeat(self) -> None:
        folder = self._ledger.next_folder(self._job)
        findings = list(self._prepared.findings)
        details: Json = {"started": clock.now(), "command": self._prepared.plan.workload}
        try:
            self._check_space()
            if self._job["cool_down"]:
                findings += power.cool_down(self._job["cool_down"], _COOL_DOWN_LIMIT_S)
            despite_false_starts(lambda: self._run_in_scratch(folder, findings, details))
            if details.get("duration_s") is not None:
                self._read_report(folder, findings, details)
        except Exception as error:
            findings += explain(error)
        self._ledger.add_result(self._job, findings, details)

    def _check_space(self) -> None:
        free_mb = free_bytes(self._ledger.batch.folder) // MIB
        if free_mb < self._policy["min_free_mb"]:
            message = "The spool's disk has {} MiB free; nsight_min_free_mb is {}."
            raise Refusal(finding("disk_space", message.format(free_mb, self._policy["min_free_mb"])))

    def _run_in_scratch(self, folder: str, findings: List[Finding], details: Json) -> None:
        venue = venue_for(self._prepared.plan)
        capture = self._new_capture(venue, folder)
        patterns = [*self._job["artifacts"], *self._launcher.artifacts]
        earlier = workdir.stamps(self._workdir, patterns, self._user)
        output = OutputLog(capture.scratch.fifo, os.path.join(folder, "output.log"))
        try:
            findings += self._hook("before", self._job["before"], capture)
            if not errors(findings):
                self._profile(capture, venue, folder, findings, details)
        finally:
            findings += self._hook("after", self._job["after"], capture)
            sweep()
            findings += output.close()
            _quote_last_words(findings, os.path.join(folder, "output.log"), self._job["env"])
            discard_tree(capture.scratch.folder)
        if not any(item["code"] == "disk_space" for item in errors(findings)):
            findings += workdir.gather(self._workdir, patterns, earlier, self._user, folder)

    def _new_capture(self, venue: Venue, folder: str) -> Capture:
        install, plan, _ = self._prepared
        session = "nsight" + os.urandom(6).hex()
        self._ledger.progress["current"] = {"job": self._job["name"], "session": session}
        self._ledger.save()
        scratch = Scratch(os.path.join(self._ledger.batch.private, "scratch"))
        scratch.create(venue.profiler_user, venue.user, venue.anonymous)
        # An image may lack the importer's libraries, so a container's stream is imported outside it.
        tool_env = self._launcher.environment(install, self._policy["process_on_board"] and not venue.anonymous)
        log = os.path.join(folder, "profiler.log")
        return Capture(install, plan, session, scratch, self._workdir, self._ledger.order["search_path"], tool_env, log)

    def _profile(self, capture: Capture, venue: Venue, folder: str, findings: List[Finding], details: Json) -> None:
        details["conditions"] = {**power.conditions(), "clocks_locked": self._job["lock_clocks"]}
        supervisor = Supervisor(capture, venue, max(self._policy["min_free_mb"] // 2, 1) * MIB, self._interrupted)
        with Telemetry(folder) as telemetry:
            details["profiler_command"], ending = record(capture, venue, supervisor, folder)
        details.update(exit_status=ending.exit_status, duration_s=ending.duration_s)
        findings += ending.findings + telemetry.findings

    def _hook(self, name: str, command: List[str], capture: Capture) -> List[Finding]:
        if not command:
            return []
        env = workload_variables(self._job["env"], self._user, capture.search_path)
        limit = self._job["timeout"] or DEFAULT_TIMEOUT_S
        try:
            located = locate(command, self._workdir, env["PATH"], self._user)
            with open(capture.scratch.fifo, "wb") as output:
                hook = spawn(located, self._user, {**env, SESSION_VARIABLE: capture.session}, output, self._workdir)
        except (Refusal, OSError) as error:
            return [finding("hook_failed", "{}: {}".format(name, explain(error)[0]["message"]))]
        status = finish_within(hook, limit)
        if status is None:
            return [finding("hook_failed", "{} still ran after {:g} s.".format(name, limit))]
        return [finding("hook_failed", "{} ended with {}.".format(name, describe_status(status)))] if status else []

    def _read_report(self, folder: str, findings: List[Finding], details: Json) -> None:
        """Verify and summarise here, or leave the controller what it needs to do so."""
        install, plan, _ = self._prepared
        reader = reader_of(install["tool"])
        request: Request = {
            "expect": plan.expect,
            "traced": plan.traced,
            "keep_export": self._job["keep_export"],
            "variables": sorted(self._job["env"]),
            "timeout": finishing_limit(20 * tree_bytes(folder)),
        }
        unfinished = {"request": request, "findings": list(findings), "tried": self._policy["process_on_board"]}
        if self._policy["process_on_board"]:
            findings += reader.finish(folder, install, request)
            details["viewer"] = reader.viewer_needed(folder)
        if not self._policy["process_on_board"] or os.path.exists(os.path.join(folder, "report.qdstrm")):
            details["unfinished"] = unfinished


def _quote_last_words(findings: List[Finding], log: str, env: Dict[str, str]) -> None:
    """A failed program's last line usually names the cause."""
    failures = [item for item in findings if item["code"] in ("workload_failed", "hook_failed")]
    line = read_log(log).strip().rpartition("\n")[2].strip() if failures else ""
    if line and not any(value in line for value in env.values() if len(value) > 3):
        failures[0]["message"] += " The output ends: " + line[-200:]
