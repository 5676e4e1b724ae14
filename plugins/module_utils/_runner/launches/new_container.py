# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A capture in a container of its own, with our build mounted into it."""

import subprocess
from typing import IO, List, Optional

from ..._commands import run
from ..._records.finding import Finding
from ..processes import descendants
from .container import ContainerLaunch, inner_pid, with_variables
from .launch import OWN_GROUP, Capture

# A shell as the first process reaps the profiler's orphans.
_FIRST_PROCESS = '"$@"; status=$?; {}; exit $status'


class NewContainerLaunch(ContainerLaunch):
    _pid: Optional[int] = None

    def container_name(self, session: str) -> str:
        return session

    def idle_shell(self, session: str) -> List[str]:
        return self._new_shell(session, ["-i"], keep_entrypoint=False)

    def start(self, capture: Capture, profiler: List[str]) -> List[str]:
        job = self.plan.job
        own_folder = bool(job["upload"] or job["artifacts"] or job["cwd"])
        capture.scratch.write_wrapper(self.plan.variables, capture.workdir if own_folder else None)
        options = ["-v", "{0}:{0}:ro".format(capture.install["root"])] if capture.install["root"] else []
        for folder in [capture.scratch.folder] + [capture.workdir] * own_folder:
            options += ["-v", "{0}:{0}".format(folder)]
        shell = self._new_shell(capture.session, options, self.container["keep_entrypoint"])
        inside = [*self._prefix(capture), *(profiler or OWN_GROUP), *capture.scratch.wrapped(self.plan.workload)]
        command = [*shell, "-c", _FIRST_PROCESS.format(capture.scratch.while_held()), "sh", *inside]
        self._spawn(capture, command, self.engine_env())
        return command

    def workload_pid(self, capture: Capture) -> Optional[int]:
        inner = capture.scratch.workload_pid()
        if inner and self._pid is None:
            first = self.first_pid(capture.session)
            matches = [pid for pid in (descendants(first) if first else ()) if inner_pid(pid) == inner]
            # No process has a negative id: a workload that ended before it was found counts as ended.
            self._pid = matches[0] if matches else -1
        return self._pid

    def start_control(self, capture: Capture, command: List[str], output: IO[bytes]) -> "subprocess.Popen[bytes]":
        return self.start_shell(capture.session, output, '"$@"; exit $?', *self._prefix(capture), *command)

    def close(self, capture: Capture) -> List[Finding]:
        if self.status() is None:
            self.discard(capture.session)
        return super().close(capture)

    def discard(self, session: str) -> None:
        run([self.engine, "kill", session])
        run([self.engine, "rm", "-f", session])

    def _new_shell(self, name: str, options: List[str], keep_entrypoint: bool) -> List[str]:
        image = self.container["image"]
        shell = [image, "/bin/sh"] if keep_entrypoint else ["--entrypoint", "/bin/sh", image]
        return [self.engine, "run", *self.container["args"], "--rm", "--name", name, *options, *shell]

    def _prefix(self, capture: Capture) -> List[str]:
        return with_variables({"TMPDIR": capture.scratch.tmp, **capture.tool_env})
