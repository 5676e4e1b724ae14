"""A controller on which Ansible and plain ssh have the same SSH settings: those of examples/ansible.cfg."""

import configparser
import contextlib
import io
import shlex
import subprocess
import tempfile
from pathlib import Path

from ..support.checkout import CHECKOUT
from ..support.link import Link
from ..support.project import Project

CONFIG = CHECKOUT / "examples/ansible.cfg"
BY_HAND = Path(__file__).parent / "by_hand"


class Controller(Project):
    def __init__(self, folder):
        super().__init__(folder)
        for name in ("ANSIBLE_PIPELINING", "ANSIBLE_SSH_ARGS", "ANSIBLE_TIMEOUT"):
            del self.env[name]
        # Some build machines set it, and users do not.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env["ANSIBLE_CONFIG"] = str(CONFIG)
        settings = configparser.ConfigParser()
        settings.read(CONFIG)
        sockets = Path(self.env["ANSIBLE_SSH_CONTROL_PATH_DIR"])
        sockets.mkdir()
        self._link_args = []
        self._ssh_args = [*shlex.split(settings["ssh_connection"]["ssh_args"]), f"-oControlPath={sockets}/plain%p"]

    def finish(self, process):
        with contextlib.redirect_stdout(io.StringIO()):
            return super().finish(process)

    @contextlib.contextmanager
    def over_link(self, board, variables, **shape):
        """Meanwhile Ansible and plain ssh reach the board through a Link of this shape. Both are logged in."""
        with contextlib.closing(Link(board.port, **shape)) as link:
            self.inventory({board.name: link.host_vars(board)}, **variables)
            self._link_args = [f"-oPort={link.port}", f"-oHostKeyAlias=[127.0.0.1]:{board.port}"]
            self.ssh(board, "true")
            assert link.bytes_to_board, "plain ssh went round the link"
            self.ping()
            yield link
        self._link_args = []
        self.inventory(board, **variables)

    def ping(self):
        self.play(BY_HAND / "ping.yml")

    def set_up(self, changed):
        for host, counts in self.play("setup").recap.items():
            assert bool(counts["changed"]) == changed, (host, counts)

    def ssh(self, board, command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        """Run a command as root, through sudo, as `become` does."""
        program, *login = board.ssh_command()
        argv = [program, *self._link_args, *self._ssh_args, *login, f"sudo sh -c {shlex.quote(command)}"]
        subprocess.run(argv, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, check=True)


@contextlib.contextmanager
def controller():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Controller(Path(folder))) as made:
        yield made
