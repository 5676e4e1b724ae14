"""Opens a page in headless Chromium."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass

from ..lab.cache import UnavailableError

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
]


@dataclass
class Page:
    dom: str
    console: list[str]


def open_page(path, *flags):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        raise UnavailableError("chromium is not installed")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        argv = [chromium, *_FLAGS, *sandbox, f"--user-data-dir={profile}", *flags, "--dump-dom", path.as_uri()]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120, check=True)
    return Page(done.stdout, re.findall(r":CONSOLE[:(].*", done.stderr))
