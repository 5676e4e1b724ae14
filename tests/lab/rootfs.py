"""Base root filesystems, made once with mmdebstrap. Boards lay their own overlay on them."""

import hashlib
import os
from pathlib import Path

from . import debian
from .cache import NATIVE_ARCH, UnavailableError, cached, lab_dir, locked, require, run

SUDO_USER = "nvidia"
PASSWORD_USER = "careful"
PLAIN_USER = "guest"
PASSWORD = "lab-password"
# Debian's arm64 code signs its return addresses. Emulating that makes every program several times slower.
EMULATED_CPU = "QEMU_CPU=max,pauth=off"

_PACKAGES = ["python3", "openssh-server", "sudo", "procps", "libstdc++6", "libelf1", "libdw1", "libssh-4", "libpfm4"]
_INIT_PACKAGES = ["systemd", "systemd-sysv", "dbus", "libpam-systemd", "dbus-user-session", "tzdata"]
_CUSTOMISE = f"""
for user in {SUDO_USER} {PASSWORD_USER} {PLAIN_USER}; do useradd --create-home --shell /bin/bash $user; done
echo {PASSWORD_USER}:{PASSWORD} | chpasswd
printf "{SUDO_USER} ALL=(ALL:ALL) NOPASSWD: ALL\\n{PASSWORD_USER} ALL=(ALL:ALL) ALL\\n" > /etc/sudoers.d/lab
chmod 440 /etc/sudoers.d/lab
"""
_BINFMT = Path("/proc/sys/fs/binfmt_misc")


def base(suite: str, arch: str) -> Path:
    """Return the base root filesystem. An emulated one has no systemd, which would be too slow there."""
    require_root()
    packages = _PACKAGES + (_INIT_PACKAGES if arch == NATIVE_ARCH else [])
    if arch != NATIVE_ARCH:
        _enable_arm_emulation()
    recipe = hashlib.sha256(repr((packages, _CUSTOMISE)).encode()).hexdigest()[:8]
    return cached(f"roots/{suite}-{arch}-{recipe}", lambda root: _bootstrap(root, suite, arch, packages))


def require_root() -> None:
    if os.geteuid() != 0:
        raise UnavailableError("virtual boards need root")


def _bootstrap(root: Path, suite: str, arch: str, packages: list[str]) -> None:
    require("mmdebstrap", "mmdebstrap")
    # In a mount namespace of its own, so that an interrupted build leaves no /dev or /proc mounted in the cache.
    run(
        *("env", EMULATED_CPU, "unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=apt", "--skip=check/qemu"),
        f"--architectures={arch}",
        f"--include={','.join(packages)}",
        f"--keyring={debian.KEYRING}",
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        '--aptopt=Acquire::Retries "3"',
        f"--customize-hook=chroot \"$1\" sh -ec '{_CUSTOMISE}'",
        *(suite, root, f"deb {debian.mirror()} {suite} main"),
    )


def _enable_arm_emulation() -> None:
    """Register qemu with the flag C, which lets sudo gain root, and F, which makes it work inside a board."""
    with locked(lab_dir() / "binfmt.lock"):
        if not (_BINFMT / "register").exists():
            run("mount", "-t", "binfmt_misc", "binfmt_misc", _BINFMT)
        if (_BINFMT / "nsight-lab-aarch64").exists():
            return
        rule = Path("/usr/lib/binfmt.d/qemu-aarch64.conf")
        if not rule.exists():
            raise UnavailableError("the arm64 board needs an emulator: install Debian's package qemu-user-static")
        line = next(line for line in rule.read_text().splitlines() if line.startswith(":"))
        matcher = line.split(":")[2:7]
        (_BINFMT / "register").write_text(":".join(["", "nsight-lab-aarch64", *matcher, "OCPF"]))
