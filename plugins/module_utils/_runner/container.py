# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A capture inside a Docker or podman container, with our build mounted into it."""

import os
import re
import shutil
import subprocess
from typing import List, Optional

from .._analysis.causes import with_cause
from .._board.accounts import own_account
from .._commands import run, wait_until
from .._compat.abi import check_needs, describe
from .._files import read_text
from .._records.build import Install
from .._records.finding import Finding, Refusal, finding
from .._records.job import Container
from .._tools.command import Plan
from .launch import Capture, Launch
from .processes import descendants, finish_within

ENGINES = ("docker", "podman")
_PULL_LIMIT_S = 1800
# A shell as the first process reaps the profiler's orphans.
_FIRST_PROCESS = ["-c", '"$@"; exit $?', "sh"]


class ContainerLaunch(Launch):
    anonymous = True

    def __init__(self, plan: Plan, container: Container) -> None:
        super().__init__(plan)
        self._container = container
        self._pid: Optional[int] = None
        wanted = [container["engine"]] if container["engine"] else ENGINES
        engines = [path for path in map(shutil.which, wanted) if path]
        if not engines:
            raise Refusal(finding("container_failed", "The board has no {}.".format(" or ".join(wanted))))
        self.engine = engines[0]

    def check(self, install: Install) -> List[Finding]:
        """Hold an idle container open, and check the build against its libraries."""
        name = "nsight-check-" + os.urandom(4).hex()
        command = [*self._run(name, ["-i"]), "-c", "echo nsight-ready; read line"]
        pipe = subprocess.PIPE
        idle = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True)
        try:
            said = _output_until(idle, b"nsight-ready")
            if "nsight-ready" not in said:
                message = "{} could not start /bin/sh in {}.".format(self.engine, self._container["image"])
                return [with_cause("container_failed", message, said)]
            return self._check_libraries(install, "/proc/{}/root".format(self._first_pid(name)))
        finally:
            if idle.stdin:
                idle.stdin.close()
            if finish_within(idle, 30) is None:
                self.close(name)

    def start(self, capture: Capture, profiler: List[str]) -> List[str]:
        job = self.plan.job
        own_folder = bool(job["upload"] or job["artifacts"] or job["cwd"])
        capture.scratch.write_wrapper(job["env"], capture.workdir if own_folder else None)
        options = ["-v", "{0}:{0}:ro".format(capture.install["root"])]
        for folder in [capture.scratch.folder] + [capture.workdir] * own_folder:
            options += ["-v", "{0}:{0}".format(folder)]
        inside = [*self._inner_env(capture), *profiler, *capture.scratch.wrapped(self.plan.workload)]
        command = [*self._run(capture.session, options), *_FIRST_PROCESS, *inside]
        self._spawn(capture, command, {**os.environ, "HOME": own_account().home})
        return command

    def workload_pid(self, capture: Capture) -> Optional[int]:
        inner = capture.scratch.workload_pid()
        if inner and self._pid is None:
            first = self._first_pid(capture.session)
            matches = [pid for pid in (descendants(first) if first else ()) if _inner_pid(pid) == inner]
            # No process has a negative id: a workload that ended before it was found counts as ended.
            self._pid = matches[0] if matches else -1
        return self._pid

    def control(self, capture: Capture, command: List[str], seconds: float) -> None:
        inside = ["/bin/sh", *_FIRST_PROCESS, *self._inner_env(capture), *command]
        run([self.engine, "exec", capture.session, *inside], timeout=seconds)

    def signal_workload(self, capture: Capture, number: int) -> None:
        script = "kill -{0} -{1} || kill -{0} {1}".format(int(number), capture.scratch.workload_pid())
        run([self.engine, "exec", capture.session, "/bin/sh", "-c", script])

    def close(self, session: str) -> List[Finding]:
        if self.status() is None:
            run([self.engine, "kill", session])
            run([self.engine, "rm", "-f", session])
        return super().close(session)

    def not_started(self, said: str) -> Finding:
        message = "The profiler did not start the workload in {}.".format(self._container["image"])
        return with_cause("container_failed", message, said)

    def _run(self, name: str, options: List[str]) -> List[str]:
        ours = ["--rm", "--name", name, *options, "--entrypoint", "/bin/sh"]
        return [self.engine, "run", *self._container["args"], *ours, self._container["image"]]

    def _inner_env(self, capture: Capture) -> List[str]:
        """A prefix that sets the profiler's variables and keeps the image's own library path."""
        script = "".join(
            'export {0}="$1${{{0}:+:${0}}}"; shift; '.format(name)
            if name == "LD_LIBRARY_PATH"
            else 'export {}="$1"; shift; '.format(name)
            for name in ("TMPDIR", *capture.tool_env)
        )
        return ["/bin/sh", "-c", script + 'exec "$@"', "sh", capture.scratch.tmp, *capture.tool_env.values()]

    def _first_pid(self, name: str) -> int:
        printed = run([self.engine, "inspect", "-f", "{{.State.Pid}}", name]).output.split()
        return int(printed[-1]) if printed and printed[-1].isdigit() else 0

    def _check_libraries(self, install: Install, root: str) -> List[Finding]:
        image = self._container["image"]
        if not os.access(root + "/bin", os.R_OK, follow_symlinks=False):
            message = "The build was not checked against the libraries of {}.".format(image)
            return [finding("needs_privileges", message, severity="warning")]
        # What the image cannot import is imported outside it.
        found = [item for item in check_needs(describe(install), root) if set(item["blocks"]) - {"report_import"}]
        return [{**item, "message": "In {}: {}".format(image, item["message"])} for item in found]


def _output_until(process: "subprocess.Popen[bytes]", mark: bytes) -> str:
    descriptor = process.stdout.fileno() if process.stdout else -1
    os.set_blocking(descriptor, False)
    said = bytearray()

    def settled() -> bool:
        try:
            block = os.read(descriptor, 65536)
        except BlockingIOError:
            return False
        said.extend(block)
        return not block or mark in said

    wait_until(settled, _PULL_LIMIT_S)
    return said.decode("utf-8", "replace")


def _inner_pid(pid: int) -> Optional[int]:
    match = re.search(r"^NSpid:.*\s(\d+)$", read_text("/proc/{}/status".format(pid)) or "", re.M)
    return int(match.group(1)) if match else None
