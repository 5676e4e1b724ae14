"""Prometheus's own checker. Its package is unpacked, since installing it would start a server."""

from pathlib import Path

from . import debian
from .cache import NATIVE_ARCH, cached, run


def promtool() -> Path:
    def unpack(tree: Path) -> None:
        run("dpkg-deb", "--extract", debian.download("prometheus", "bookworm", NATIVE_ARCH), tree)

    return cached(f"trees/prometheus-{NATIVE_ARCH}", unpack) / "usr/bin/promtool"
