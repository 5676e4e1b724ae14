"""The released collections, taken from git."""

import subprocess
from pathlib import Path

from ..support.checkout import CHECKOUT
from .cache import UnavailableError, cached, run

# The oldest first.
RELEASES = ("a6b35ea", "d2cf205")


def released_collections(release: str = RELEASES[-1]) -> Path:
    """A folder for ANSIBLE_COLLECTIONS_PATH."""

    def unpack(folder: Path) -> None:
        known = subprocess.run(["git", "cat-file", "-e", release], cwd=CHECKOUT, capture_output=True, check=False)
        if known.returncode:
            raise UnavailableError(f"this checkout lacks commit {release}: run git fetch --unshallow")
        tarball = folder / "release.tar"
        run("git", "archive", "--prefix=ansible_collections/boardlab/nsight/", "-o", tarball, release, cwd=CHECKOUT)
        run("tar", "-xf", tarball, "-C", folder)

    return cached(f"releases/{release}", unpack)
