"""The released collection, taken from git."""

import subprocess
from pathlib import Path

from ..support.checkout import CHECKOUT
from .cache import UnavailableError, cached, run

RELEASE = "a6b35ea"


def released_collections() -> Path:
    """A folder for ANSIBLE_COLLECTIONS_PATH."""

    def unpack(folder: Path) -> None:
        known = subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=CHECKOUT, capture_output=True, check=False)
        if known.returncode:
            raise UnavailableError(f"this checkout lacks commit {RELEASE}: run git fetch --unshallow")
        tarball = folder / "release.tar"
        run("git", "archive", "--prefix=ansible_collections/boardlab/nsight/", "-o", tarball, RELEASE, cwd=CHECKOUT)
        run("tar", "-xf", tarball, "-C", folder)

    return cached(f"releases/{RELEASE}", unpack)
