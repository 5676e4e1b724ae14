"""A user's working directory, in which tests run the collection's playbooks."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from ..lab.board import Board, reserve_port
from ..lab.cache import lab_dir
from ..lab.rootfs import SUDO_USER
from . import bugs
from .processes import kill_controller

BIN = Path(sys.executable).parent
LOCALHOST = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}


@dataclass
class Result:
    rc: int
    output: str

    @property
    def recap(self):
        """{host: {"ok": n, "changed": n, "unreachable": n, "failed": n, "skipped": n, "rescued": n, "ignored": n}}"""
        rows = re.findall(r"^(\S+)\s+: (ok=.*)$", self.output.rpartition("PLAY RECAP")[2], re.MULTILINE)
        return {host: {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", row)} for host, row in rows}

    @property
    def warnings(self):
        """Ansible's warning lines, deprecations included."""
        lines = re.findall(r"^\[(?:DEPRECATION )?WARNING\].*", self.output, re.MULTILINE)
        # Core 2.16.20 says this of its own task that validates a role's arguments. Later cores' wording still counts.
        return [line for line in lines if not line.endswith("`action` is deprecated. Use a string")]


class Project:
    """Tests may change `env` and `ansible_playbook` before a run."""

    def __init__(self, folder):
        self.dir = folder / "project"
        self.dir.mkdir()
        self.results = self.dir / "nsight-results"
        self.inventory_file = self.dir / "inventory.yml"
        self.cache_dir = Path(os.environ.get("NSIGHT_TEST_CACHE_DIR") or lab_dir() / "controller-cache")
        self.ansible_playbook = Path(os.environ.get("NSIGHT_ANSIBLE_PLAYBOOK") or BIN / "ansible-playbook")
        # Not under `folder`: a socket's path must be short. Ansible parses ANSIBLE_HOME as Python, and prints a
        # SyntaxWarning for a word like 3is, so the random part must not start a word.
        self._private = Path(tempfile.mkdtemp(prefix="nsight_"))
        (self._private / "ansible.cfg").touch()
        self._closed_port = reserve_port()
        self._started = []
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_COLLECTIONS_PATH": str(bugs.watched_collections()),
            "ANSIBLE_CONFIG": str(self._private / "ansible.cfg"),
            "ANSIBLE_HOME": str(self._private / "home"),
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=60s",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._private / "ssh"),
            "ANSIBLE_TIMEOUT": "60",
        }

    @property
    def closed_port(self):
        """A port of ours on which nothing listens."""
        return self._closed_port.getsockname()[1]

    def inventory(self, boards, user=SUDO_USER, become=None, **variables):
        """Write the inventory from a board, a list of boards or {name: host variables}. `variables` apply to all."""
        if isinstance(boards, Board):
            boards = [boards]
        hosts = boards if isinstance(boards, dict) else {b.name: b.host_vars(user, become) for b in boards}
        content = {"all": {"hosts": hosts, "vars": self.with_defaults(variables)}}
        self.inventory_file.write_text(yaml.safe_dump(json.loads(json.dumps(content, default=os.fspath))))
        return self.inventory_file

    def play(self, playbook, vars=None, args=(), check=True, then=()):  # noqa: A002
        """Run a playbook of the collection by its short name, or a file of the project, and `then` further ones."""
        result = self.finish(self.start(playbook, vars, args, then))
        assert not check or result.rc == 0, f"{playbook} exited {result.rc}:\n{result.output[-8000:]}"
        return result

    def start(self, playbook, vars=None, args=(), then=()):  # noqa: A002
        """As `play`, but return the Popen at once. It leads a process group, and its stdout is a pipe of text."""
        extra = dict(vars or {})
        argv = [self.ansible_playbook]
        argv += [name if str(name).endswith(".yml") else f"boardlab.nsight.{name}" for name in (playbook, *then)]
        if self.inventory_file.exists():
            argv += ["-i", self.inventory_file]
            if "nsight_mirrors" in extra:
                extra["nsight_mirrors"] = self.with_defaults(extra)["nsight_mirrors"]
        else:
            extra = self.with_defaults(extra)
        if extra:
            with tempfile.NamedTemporaryFile("w", dir=self._private, suffix=".json", delete=False) as file:
                json.dump(extra, file, default=os.fspath)
            argv += ["-e", f"@{file.name}"]
        return self.spawn([*argv, *args])

    def run(self, *argv, check=True):
        """Run any other command, such as ansible-galaxy, in the same directory and environment."""
        result = self.finish(self.spawn(argv))
        assert not check or result.rc == 0, f"{argv[0]} exited {result.rc}:\n{result.output[-8000:]}"
        return result

    @staticmethod
    def finish(process):
        output = process.communicate()[0]
        print(output)  # pytest shows it when the test fails
        return Result(process.returncode, output)

    def close(self):
        for process in self._started:
            if process.poll() is None:
                kill_controller(process)
            process.stdout.close()
        for control in self._private.glob("ssh/*"):
            subprocess.run(["ssh", "-O", "exit", "-S", control, "board"], capture_output=True, check=False)
        self._closed_port.close()
        shutil.rmtree(self._private, ignore_errors=True)

    def with_defaults(self, variables):
        """Add the shared cache, and keep every mirror that a test does not name away from NVIDIA's hosts."""
        nowhere = f"http://127.0.0.1:{self.closed_port}"
        mirrors = {name: f"{nowhere}/{name}" for name in ("jetson", "devtools", "cuda-redist")}
        chosen = variables.get("nsight_mirrors", {})
        mirrors = mirrors | chosen if isinstance(chosen, dict) else chosen
        return {"nsight_cache_dir": self.cache_dir, **variables, "nsight_mirrors": mirrors}

    def spawn(self, argv):
        process = subprocess.Popen(
            argv,
            cwd=self.dir,
            env={**self.env, "PWD": str(self.dir)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self._started.append(process)
        return process
