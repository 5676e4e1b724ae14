"""Packages from the Debian mirror that this machine is configured with."""

import functools
import os
from pathlib import Path

from .cache import LabError, UnavailableError, cached, require, run

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


@functools.cache
def mirror() -> str:
    if not KEYRING.exists():
        raise UnavailableError("the lab needs Debian's archive keys: install the package debian-archive-keyring")
    if os.environ.get("NSIGHT_DEBIAN_MIRROR"):
        return os.environ["NSIGHT_DEBIAN_MIRROR"].rstrip("/")
    require("apt-get", "apt")
    uris = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").split()
    if not uris:
        raise UnavailableError("apt knows no Debian mirror: run apt-get update, or set NSIGHT_DEBIAN_MIRROR")
    return uris[0].rstrip("/")


def download(package: str, suite: str, arch: str) -> Path:
    """Return the .deb file of one package, fetched through a private apt state and checked by apt."""

    def fetch(folder: Path) -> None:
        state = cached(f"apt/{suite}-{arch}", lambda state: _read_index(state, suite, arch))
        try:
            run("apt-get", *_options(state, arch), "download", package, cwd=folder)
        except LabError:
            # A point release may have replaced the file since the index was read.
            run("apt-get", *_options(state, arch), "update")
            run("apt-get", *_options(state, arch), "download", package, cwd=folder)

    return next(cached(f"debs/{suite}-{arch}/{package}", fetch).glob("*.deb"))


def _read_index(state: Path, suite: str, arch: str) -> None:
    (state / "lists/partial").mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main non-free\n")
    run("apt-get", *_options(state, arch), "--error-on=any", "update")


def _options(state: Path, arch: str) -> list[str]:
    settings = {
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "APT::Architecture": arch,
        "APT::Architectures": arch,
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
    }
    return [f"-o{name}={value}" for name, value in settings.items()]
