"""A virtual board: systemd-nspawn on a throw-away overlay, with sshd on a loopback port."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from . import cgroup, rootfs
from .cache import MULTIARCH, LabError, cached, lab_dir, require, run
from .disk import Disk
from .kinds import KINDS
from .rootfs import EMULATED_CPU, PASSWORD, PASSWORD_USER, SUDO_USER

_BOOT_SECONDS = 120
_ROOT_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
# Units that would use the network, the machine's kernel or time, or that would put /tmp in memory.
_MASKED_UNITS = [
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "console-getty.service",
    "dpkg-db-backup.timer",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "proc-sys-fs-binfmt_misc.automount",
    "systemd-binfmt.service",
    "systemd-timesyncd.service",
    "tmp.mount",
]


def reserve_port() -> socket.socket:
    """Hold a loopback port without listening. It refuses connections, and only a server told its number can take it."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder


class Board:
    """Made switched off. It dies with the process that made it, unless it is given a `folder` to live on in."""

    def __init__(self, kind, name=None, files=None, folder=None):
        self.kind = kind
        self.name = name or kind
        self.suite, self.arch, self.emulated = KINDS[kind].suite, KINDS[kind].arch, KINDS[kind].emulated
        base = rootfs.base(self.suite, self.arch)
        require("systemd-nspawn", "systemd-container")
        self._folder = folder or _new_folder()
        self._keeper = None if folder else _start_keeper(self._folder)
        self._port_holder = reserve_port()
        self._nspawn = None
        self._disk = None
        self.port = self._port_holder.getsockname()[1]
        self.rootfs = self._folder / "root"
        self._mount(base)
        self._configure()
        self.write({**KINDS[kind].files, **(files or {})})

    def write(self, files):
        """Write {path: text, bytes, a Path to copy, or None to delete}. Text that starts with #! is executable.

        Files under /sys/firmware appear at the next start.
        """
        for name, content in files.items():
            path = self.rootfs / str(name).replace("/proc/device-tree", "/sys/firmware/devicetree/base").lstrip("/")
            if not path.parent.resolve().is_relative_to(self.rootfs):
                raise LabError(f"{name} lies behind a link that leads out of the board")
            path.unlink(missing_ok=True)
            if content is None:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, path)
            else:
                data = content.encode() if isinstance(content, str) else content
                path.write_bytes(data)
                path.chmod(0o755 if data.startswith(b"#!") else 0o644)

    def run(self, command, user="root", check=True, timeout=300):
        """Run a shell command and return a CompletedProcess. Root needs no sshd; other users log in by SSH."""
        if user == "root":
            enter = ["nsenter", "--target", str(self._init_pid()), "--all", "--root", "--wd"]
            clean = ["env", "-i", *(f"{name}={value}" for name, value in _ROOT_ENVIRONMENT.items())]
            clean += [EMULATED_CPU] if self.emulated else []
            # The kernel is the machine's, so root gives up what it would not have after logging in.
            argv = ["setpriv", "--bounding-set=-sys_time,-sys_module,-sys_rawio,-net_admin", *enter, *clean]
            argv += ["bash", "-c", command]
        else:
            argv = [*self.ssh_command(user), command]
        result = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        if check and result.returncode:
            raise LabError(f"{command!r} exited {result.returncode} on {self.name}:\n{result.stdout}{result.stderr}")
        return result

    def ssh_command(self, user=SUDO_USER):
        login = ["-i", str(_login_key()), "-p", str(self.port), f"{user}@127.0.0.1"]
        return ["ssh", *self._ssh_options(), "-oBatchMode=yes", *login]

    def host_vars(self, user=SUDO_USER, become=None):
        """Inventory variables. By default `become` is on for the two users that have sudo."""
        variables = {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": user,
            "ansible_ssh_private_key_file": str(_login_key()),
            "ansible_ssh_common_args": " ".join(self._ssh_options()),
            "ansible_python_interpreter": "/usr/bin/python3",
        }
        if user in (SUDO_USER, PASSWORD_USER) if become is None else become:
            variables["ansible_become"] = True
        if user == PASSWORD_USER:
            variables["ansible_become_password"] = PASSWORD
        return variables

    def start(self):
        self.switch_on()
        self.wait_until_ready()
        return self

    def stop(self):
        """End every process at once. The disk, with all that was written to it, and the port stay."""
        _cut_power(self._folder)
        if self._nspawn:
            self._nspawn.wait()
            self._nspawn = None

    def add_disk(self):
        """Restart with a disk at /data that `cut_power` can really cut off."""
        self.stop()
        self._disk = Disk(self._folder / "disk.img", self.rootfs / "data")
        return self.start()

    def cut_power(self):
        """Restart, and lose whatever was not synced to /data."""
        self.stop()
        self._disk.lose_unsynced()
        self.start()

    def restart(self):
        self.stop()
        self.start()

    def destroy(self):
        self.stop()
        self._port_holder.close()
        if self._keeper:
            self._keeper.communicate()
        else:
            dismantle(self._folder)

    def switch_on(self):
        if self._nspawn:
            raise LabError(f"{self.name} is already running")
        shutil.rmtree(self._folder / "firmware", ignore_errors=True)
        shutil.copytree(self.rootfs / "sys/firmware", self._folder / "firmware", symlinks=True)
        group = cgroup.create(f"nsight-lab-{uuid.uuid4().hex[:12]}")
        (self._folder / "cgroup").write_text(str(group))
        with (self._folder / "console.log").open("w") as log:
            self._nspawn = subprocess.Popen(
                ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group, *self._nspawn_command(group.name)],
                env={**_ROOT_ENVIRONMENT, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1", "SYSTEMD_NSPAWN_TMPFS_TMP": "0"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self):
        deadline = time.monotonic() + _BOOT_SECONDS
        while not self._answers():
            if self._nspawn.poll() is not None or time.monotonic() > deadline:
                raise LabError(f"{self.name} did not boot:\n{(self._folder / 'console.log').read_text()}")
            time.sleep(0.1)
        if not self.emulated:
            self.run("systemctl is-system-running --wait", check=False)

    def _answers(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=10) as sshd:
            return sshd.recv(4) == b"SSH-"
        return False

    def _nspawn_command(self, machine):
        sshd_alone = ["--as-pid2", "sh", "-c", f"mkdir -p /run/sshd && exec env {EMULATED_CPU} /usr/sbin/sshd -D"]
        return [
            *("systemd-nspawn", "--register=no", "--keep-unit", "--console=pipe", "--link-journal=no"),
            *("--resolv-conf=off", "--timezone=off", "--system-call-filter=perf_event_open"),
            *(f"--directory={self.rootfs}", f"--machine={machine}", f"--hostname={self._hostname}"),
            f"--bind-ro={self._folder / 'firmware'}:/sys/firmware",
            *(sshd_alone if self.emulated else ["--boot"]),
        ]

    @property
    def _hostname(self):
        return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in self.name).strip("-")

    def _init_pid(self):
        if self._nspawn:
            for pid in cgroup.processes(Path((self._folder / "cgroup").read_text()) / "payload"):
                with contextlib.suppress(OSError):
                    if f"\nPPid:\t{self._nspawn.pid}\n" in Path(f"/proc/{pid}/status").read_text():
                        return pid
        raise LabError(f"{self.name} is switched off")

    def _ssh_options(self):
        return ["-oIdentitiesOnly=yes", f"-oUserKnownHostsFile={self._folder / 'known_hosts'}"]

    def _mount(self, base):
        for name in ("root", "upper", "work"):
            (self._folder / name).mkdir(parents=True)
        layers = f"lowerdir={base},upperdir={self._folder / 'upper'},workdir={self._folder / 'work'}"
        # Without volatile, every fsync on a board and every unmount would wait for the machine's disk.
        run("mount", "-t", "overlay", "overlay", "-o", f"{layers},volatile", self.rootfs)
        self.rootfs.chmod(0o755)

    def _configure(self):
        sshd = [
            f"ListenAddress 127.0.0.1:{self.port}",
            "HostKey /etc/ssh/ssh_host_ed25519_key",
            "AuthorizedKeysFile /etc/ssh/lab_key.pub",
            "PasswordAuthentication no",
            "KexAlgorithms curve25519-sha256",
            "MaxStartups 200",
        ]
        if self.emulated:
            sshd.append(f"SetEnv {EMULATED_CPU}")
            self.write({"/etc/sudoers.d/emulator": "Defaults env_keep += QEMU_CPU\n"})
        self.write(
            {
                "/etc/hostname": f"{self._hostname}\n",
                "/etc/hosts": f"127.0.0.1 localhost {self._hostname}\n",
                "/etc/machine-id": f"{uuid.uuid4().hex}\n",
                "/etc/resolv.conf": "",
                "/etc/ssh/lab_key.pub": _login_key().with_suffix(".pub").read_text(),
                "/etc/ssh/sshd_config.d/lab.conf": "\n".join(sshd) + "\n",
            }
        )
        (self.rootfs / "sys/firmware").mkdir()
        for unit in _MASKED_UNITS:
            (self.rootfs / "etc/systemd/system" / unit).symlink_to("/dev/null")
        # Debian's importers ask for libssh under this name, which is the link that libssh-dev makes.
        (self.rootfs / "usr/lib" / MULTIARCH[self.arch] / "libssh.so").symlink_to("libssh.so.4")
        host_key = (self.rootfs / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
        (self._folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {host_key}")


def dismantle(folder: Path) -> None:
    _cut_power(folder)
    if os.path.ismount(folder / "root"):
        run("umount", "--lazy", folder / "root")
    shutil.rmtree(folder)


def _cut_power(folder: Path) -> None:
    record = folder / "cgroup"
    if record.exists():
        cgroup.destroy(Path(record.read_text()))
        record.unlink()


def _new_folder() -> Path:
    (lab_dir() / "boards").mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=lab_dir() / "boards", prefix="board-"))


def _start_keeper(folder: Path) -> subprocess.Popen:
    """Start a process that dismantles the board when our end of its pipe closes, however we end."""
    return subprocess.Popen(
        ["sh", "-c", 'read _; exec "$0" -m tests.lab.board "$1"', sys.executable, folder],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def _login_key() -> Path:
    require("ssh-keygen", "openssh-client")
    return cached("login", lambda folder: run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", folder / "key")) / "key"


if __name__ == "__main__":
    dismantle(Path(sys.argv[1]))
