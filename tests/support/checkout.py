"""Makes the checkout importable as a collection. Also loaded by Python 3.6."""

import contextlib
import hashlib
import os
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


if __name__ == "__main__":
    print(collections_path())
