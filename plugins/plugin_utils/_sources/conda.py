# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads a conda channel's index."""

from __future__ import annotations

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

from ...module_utils._records.finding import Refusal, finding
from .._config.sources import portable
from .download import without_secrets
from .offers import needing

# In a process of its own: rattler asks macOS for proxies and certificates, and that kills a forked worker.
_QUERY = """
import asyncio, json, os, sys, rattler
cache, channel, subdir, name = json.load(sys.stdin)
try:
    found = asyncio.run(rattler.Gateway(cache_dir=cache).query([channel], [subdir], [name], recursive=False))
except Exception as error:  # rattler's errors have no common base.
    sys.exit(str(error))
records = sorted((r for records in found for r in records if r.sha256), key=lambda r: (r.version, r.build_number))
json.dump([[str(r.version), r.file_name, r.sha256.hex(), r.depends + r.constrains] for r in records], sys.stdout)
sys.stdout.flush()
os._exit(0)  # Its threads can crash an interpreter that is shutting down.
"""
_FOR_TEGRA = re.compile(r"arm-variant\b.*\btegra")


def read_index(cache: Path, channel: str, subdir: str, name: str) -> list[tuple[str, str, str]]:
    """The version, file and checksum of each package for servers, newest first."""
    with needing("py-rattler", "for the conda-forge source"):
        if not importlib.util.find_spec("rattler"):
            raise ModuleNotFoundError(name="rattler")
    request = json.dumps([str(cache), channel, subdir, name])
    done = subprocess.run([sys.executable, "-c", _QUERY], input=request, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = without_secrets(done.stderr.strip()[-500:], channel)
        raise Refusal(finding("download_failed", f"The index of {portable(channel)}: {reason}"))
    records = reversed(json.loads(done.stdout))
    return [
        (version, file, sha256) for version, file, sha256, needs in records if not any(map(_FOR_TEGRA.match, needs))
    ]
