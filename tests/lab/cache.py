"""The lab's cache: slow things are made once, outside the checkout, and shared between processes."""

import contextlib
import fcntl
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

NATIVE_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
MULTIARCH = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}


class LabError(Exception):
    """A part of the lab failed."""


class UnavailableError(LabError):
    """This machine cannot offer a part of the lab. Tests that need it are skipped, or fail in CI."""


class WrongArchitectureError(LabError):
    """A build does not exist for this machine's architecture. Tests that need it are skipped."""


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def lab_dir() -> Path:
    return Path(os.environ.get("NSIGHT_LAB_DIR") or cache_home() / "boardlab-nsight-lab").resolve()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """Return the cache's folder `name`, calling `fill` on it unless an earlier call finished.

    The folder is filled in place, with a marker beside it, because virtual environments cannot be moved.
    """
    folder = lab_dir() / name
    done = folder.with_name(folder.name + ".done")
    with locked(folder.with_name(folder.name + ".lock")):
        if not (done.exists() and folder.is_dir()):
            done.unlink(missing_ok=True)
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise UnavailableError(f"the lab needs {program}: install Debian's package {package}")


def run(*argv: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Run a command and return its output. A failure carries the end of what it printed."""
    words = [str(word) for word in argv]
    result = subprocess.run(
        words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise LabError(f"{' '.join(words)} exited {result.returncode}:\n{result.stdout[-2000:]}{result.stderr[-3000:]}")
    return result.stdout
