"""Packages from conda-forge, through py-rattler."""

import asyncio
import hashlib
import shutil
import urllib.request
from pathlib import Path

from .cache import LabError, lab_dir


def download(spec: str, subdir: str, folder: Path) -> None:
    """Put the newest package that matches `spec` in `folder`."""
    import rattler

    gateway = rattler.Gateway(cache_dir=lab_dir() / "conda/index")
    found = asyncio.run(gateway.query(["conda-forge"], [subdir], [spec], recursive=False))
    records = [record for channel in found for record in channel]
    if not records:
        raise LabError(f"conda-forge has no {spec} for {subdir}")
    record = max(records, key=lambda record: (record.version, record.build_number))
    package = folder / record.file_name
    with urllib.request.urlopen(record.url, timeout=120) as response, package.open("w+b") as file:
        shutil.copyfileobj(response, file)
        file.seek(0)
        if hashlib.file_digest(file, "sha256").digest() != record.sha256:
            raise LabError(f"{package.name} does not match the checksum in conda-forge's index")


def unpack(package: Path, folder: Path) -> None:
    from rattler.package_streaming import extract

    extract(package, folder)


def create_environment(specs: list[str], prefix: Path) -> None:
    import rattler

    async def create() -> None:
        gateway = rattler.Gateway(cache_dir=lab_dir() / "conda/index")
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual)
        await rattler.install(records, prefix, cache_dir=lab_dir() / "conda/packages", show_progress=False)

    asyncio.run(create())
