"""Makes the checkout importable as a collection. Also loaded by Python 3.6."""

import contextlib
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def collections_path():
    """Return a folder, outside the checkout and unique to it, in which boardlab.nsight is a link to the checkout."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = cache / "boardlab-nsight-checkouts" / hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:12]
    link = root / "ansible_collections" / "boardlab" / "nsight"
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(CHECKOUT)
    return root


def copy_checkout(destination):
    """Copy what a clone would hold, with uncommitted work."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=str(CHECKOUT))
    for name in os.fsdecode(listing).split("\0"):
        if (CHECKOUT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, destination / name)
    return destination


if __name__ == "__main__":
    print(collections_path())
