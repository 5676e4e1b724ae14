# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs one job: its working folder, its conditions, and each repeat from `before` to the manifest."""

import contextlib
import os
from typing import Callable, List

from .._analysis.causes import telling_line
from .._analysis.diagnose import causes_in, read_log
from .._board import power
from .._board.accounts import is_other
from .._board.telemetry import Telemetry
from .._deletion import remove_tree
from .._files import MIB, free_bytes
from .._paths import expand
from .._records.finding import Finding, Refusal, errors, explain, finding
from .._spool.folders import make_folder
from .._spool.recorder import BatchRecorder
from .._spool.spool import spool_of
from .._tools.registry import command_builder_of
from . import workdir
from .capture import despite_false_starts, record
from .figures import Sources, find_figures
from .hooks import run_hook
from .launch import Capture, Launch
from .login_user import only_for_login_user
from .output import OutputLog
from .preflight import Prepared, launch_for
from .processes import sweep
from .repeat import Repeat
from .scratch import Scratch
from .supervision import Supervisor

_COOL_DOWN_LIMIT_S = 900


class JobRun:
    def __init__(self, recorder: BatchRecorder, prepared: Prepared, interrupted: Callable[[], bool]) -> None:
        self._recorder = recorder
        self._prepared = prepared
        self._interrupted = interrupted
        self._job = prepared.plan.job
        self._policy = recorder.order["policy"]
        self._builder = command_builder_of(self._job["tool"])
        self._user = launch_for(prepared.plan).user
        cwd = self._job["cwd"]
        if cwd == "~" or cwd.startswith("~/"):
            cwd = self._user.home + cwd[1:]
        # What an earlier job left may have been impossible to delete, so no name is used twice.
        self._workdir = expand(cwd) if cwd else os.path.join(recorder.batch.private, "work-" + os.urandom(4).hex())

    def prepare(self, first: bool) -> None:
        """Before the first repeat, and again when another point of the matrix has had a turn."""
        job = self._job
        self._open_private_folder()
        # Points that share a cwd may upload different files of one name.
        if first or job["cwd"]:
            workdir.place_uploads(spool_of(self._recorder.batch), job, self._workdir, self._user)
        if not os.path.isdir(self._workdir):
            remedy = "For a folder of the container, put -w into container.args." if job["container"] else "Correct it."
            missing = finding(
                "workload_failed", "The cwd {} does not exist on the board.".format(self._workdir), remedy=remedy
            )
            raise Refusal(missing, *self._login_user_has(""))

    def take_turn(self, repeat: int) -> None:
        job = self._job
        count = " ({} of {})".format(repeat, job["repeat"]) if job["repeat"] > 1 else ""
        self._recorder.announce("profiling {}{}".format(job["name"], count))
        self._run_repeat()

    def clear_up(self) -> None:
        if not self._job["cwd"]:
            remove_tree(self._workdir)

    def _open_private_folder(self) -> None:
        """Reports pass through it, so only the workload's user may enter."""
        private = make_folder(self._recorder.batch.private, 0o700)
        if is_other(self._user):
            os.chown(private, 0, self._user.gid)
            os.chmod(private, 0o710)

    def _run_repeat(self) -> None:
        self._repeat = Repeat(self._recorder, self._prepared)
        try:
            self._check_space()
            if self._job["cool_down"]:
                self._repeat.findings += power.cool_down(self._job["cool_down"], _COOL_DOWN_LIMIT_S, self._interrupted)
            despite_false_starts(self._run_in_scratch)
        except Exception as error:
            self._repeat.record_failure(explain(error) + self._login_user_has(""))
            return
        self._repeat.record()

    def _check_space(self) -> None:
        free_mb = free_bytes(self._recorder.batch.folder) // MIB
        if free_mb < self._policy["min_free_mb"]:
            message = "The spool's disk has {} MiB free; nsight_min_free_mb is {}."
            raise Refusal(finding("disk_space", message.format(free_mb, self._policy["min_free_mb"])))

    def _run_in_scratch(self) -> None:
        launch, repeat = launch_for(self._prepared.plan), self._repeat
        capture = self._new_capture(launch, repeat.folder)
        patterns = [*self._job["artifacts"], *self._builder.artifacts]
        earlier = workdir.stamps(self._workdir, patterns, self._user)
        output, printed = OutputLog(capture.scratch.fifo, repeat.output_log), ""
        try:
            repeat.findings += run_hook(
                "before", self._job["before"], capture, self._user, capture.scratch.fifo, self._interrupted
            )
            if not errors(repeat.findings):
                output.take()
                self._profile(capture, launch)
                printed = output.take()
        finally:
            repeat.findings += run_hook(
                "after", self._job["after"], capture, self._user, capture.scratch.fifo, lambda: False
            )
            self._note_after_ran()
            sweep()
            repeat.findings += output.close()
            self._explain_failure(repeat.findings, repeat.output_log)
            remove_tree(capture.scratch.folder)
        if not any(item["code"] == "disk_space" for item in errors(repeat.findings)):
            repeat.findings += workdir.gather(self._workdir, patterns, earlier, self._user, repeat.folder)
        sources = Sources(printed, "", os.path.join(repeat.folder, "artifacts"))
        repeat.values, missing = find_figures(repeat.figures, sources)
        repeat.findings += [] if errors(repeat.findings) else missing.values()

    def _explain_failure(self, findings: List[Finding], log: str) -> None:
        """A failed program's last line usually names the cause."""
        failures = [item for item in findings if item["code"] in ("workload_failed", "hook_failed")]
        if failures:
            output = read_log(log).strip()
            line = telling_line(output.rpartition("\n")[2])
            if line and not any(value in line for value in self._job["env"].values() if len(value) > 3):
                failures[0]["message"] += " The output ends: " + line
            for cause in [item for item in errors(causes_in(output)) if item["code"] == "workload_failed"][:1]:
                failures[0]["remedy"] = cause["remedy"]
            findings += self._login_user_has(output)

    def _login_user_has(self, output: str) -> List[Finding]:
        return only_for_login_user(self._recorder.order, self._prepared.plan, self._workdir, output)

    def _new_capture(self, launch: Launch, folder: str) -> Capture:
        install, plan, _ = self._prepared
        session = "nsight" + os.urandom(6).hex()
        scratch = Scratch(os.path.join(self._recorder.batch.private, session))
        self._recorder.progress["current"] = {
            "job": self._job["name"],
            "session": session,
            "scratch": scratch.folder,
            "workdir": self._workdir,
            "after_due": True,
        }
        self._recorder.save()
        scratch.create(launch.profiler_user, launch.user, launch.anonymous)
        # An image may lack the importer's libraries, so a container's stream is imported outside it.
        tool_env = self._builder.environment(install, self._policy["process_on_board"] and not launch.anonymous)
        log = os.path.join(folder, "profiler.log")
        plan = self._builder.in_folder(plan, self._workdir)
        return Capture(
            install, plan, session, scratch, self._workdir, self._recorder.order["search_path"], tool_env, log
        )

    def _note_after_ran(self) -> None:
        current = self._recorder.progress["current"]
        if current and self._job["after"]:
            current["after_due"] = False
            with contextlib.suppress(OSError):
                self._recorder.save()

    def _profile(self, capture: Capture, launch: Launch) -> None:
        repeat = self._repeat
        repeat.manifest["conditions"] = power.conditions(self._job["lock_clocks"])
        supervisor = Supervisor(capture, launch, max(self._policy["min_free_mb"] // 2, 1) * MIB, self._interrupted)
        with Telemetry(repeat.folder) as telemetry:
            repeat.manifest["profiler_command"], ending = record(capture, launch, supervisor, repeat.folder)
            telemetry.window = ending.window
        repeat.note_ending(ending)
        repeat.findings += telemetry.findings
