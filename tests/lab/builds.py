"""Real Nsight builds. Trees are shared and hard-linked: replace a file in a `clone`, never write into one."""

import os
import shutil
from pathlib import Path

from . import conda, debian
from .cache import MULTIARCH, NATIVE_ARCH, WrongArchitectureError, cached, run

NSYS_SUITES = {"2020.4.3": "bullseye", "2022.4.2": "bookworm", "2023.4.4": "trixie"}
NCU_SUITES = {"2024.1.1": "trixie"}
CONDA_VERSION = "2026.1"
_PACKAGES = {"nsys": "nsight-systems", "ncu": "nsight-compute"}


class Builds:
    """`arch` is amd64 or arm64, and by default the machine's."""

    arch = NATIVE_ARCH
    debian_keyring = debian.KEYRING

    @property
    def debian_mirror(self) -> str:
        return debian.mirror()

    def debs(self, tool: str, suite: str, arch: str = NATIVE_ARCH) -> list[Path]:
        """The target package, then the host package."""
        return [debian.download(package, suite, arch) for package in (f"{_PACKAGES[tool]}-target", _PACKAGES[tool])]

    def debian_tree(self, tool: str, suite: str, arch: str = NATIVE_ARCH) -> Path:
        """Both packages unpacked as dpkg would: the folder holds usr/."""

        def unpack(tree: Path) -> None:
            for deb in self.debs(tool, suite, arch):
                run("dpkg-deb", "--extract", deb, tree)

        return cached(f"trees/debian-{tool}-{suite}-{arch}", unpack)

    def conda_package(self) -> Path:
        if NATIVE_ARCH != "amd64":
            raise WrongArchitectureError("the lab's conda-forge build is for x86-64")
        spec = f"nsight-compute {CONDA_VERSION}.*"
        return next(cached("conda/nsight-compute", lambda folder: conda.download(spec, "linux-64", folder)).iterdir())

    def conda_tree(self) -> Path:
        """The package unpacked: the folder holds bin/, info/ and nsight-compute-VERSION/."""
        package = self.conda_package()
        return cached("trees/conda", lambda tree: conda.unpack(package, tree))

    def nsys_tree(self, version: str = "2023.4.4", arch: str = NATIVE_ARCH) -> Path:
        """NVIDIA's layout: target-linux-*/ beside host-linux-*/, which holds the importer."""
        if version == CONDA_VERSION:
            host = self._conda_install(arch) / "host"
            parts = {
                "target-linux-x64": host / "target-linux-x64",
                "host-linux-x64": next(host.glob("linux-desktop-*")),
            }
        else:
            lib = self.debian_tree("nsys", NSYS_SUITES[version], arch) / "usr/lib"
            folders = [*lib.glob(f"{MULTIARCH[arch]}/nsight-systems/target-*"), *lib.glob("nsight-systems/host-*")]
            parts = {folder.name: folder for folder in folders}
        return self._assemble(f"nsys-{version}-{arch}", parts)

    def ncu_tree(self, version: str = "2024.1.1", arch: str = NATIVE_ARCH) -> Path:
        """NVIDIA's layout: the ncu launcher, target/*/ncu, sections/ and extras/."""
        if version == CONDA_VERSION:
            return self._conda_install("amd64")
        lib = self.debian_tree("ncu", NCU_SUITES[version], arch) / "usr/lib"
        parts = {name: lib / MULTIARCH[arch] / "nsight-compute" / name for name in ("target", "sections")}
        parts |= {name: lib / "nsight-compute" / name for name in ("ncu", "extras")}
        return self._assemble(f"ncu-{version}-{arch}", parts)

    @staticmethod
    def clone(source: Path, destination: Path) -> Path:
        """Copy a tree, by hard links where the filesystem allows."""
        shutil.copytree(source, destination, symlinks=True, copy_function=_link)
        return destination

    def _conda_install(self, arch: str) -> Path:
        if arch != "amd64":
            raise WrongArchitectureError(f"nsys {CONDA_VERSION} is in the lab for x86-64 only")
        return next(self.conda_tree().glob("nsight-compute-*"))

    def _assemble(self, name: str, parts: dict[str, Path]) -> Path:
        def fill(tree: Path) -> None:
            for part, source in parts.items():
                (self.clone if source.is_dir() else _link)(source, tree / part)
            # Packagers replace some of NVIDIA's files by links to the system's, which lead nowhere from here.
            for link in [path for path in tree.rglob("*") if path.is_symlink()]:
                if not (link.exists() and link.resolve().is_relative_to(tree)):
                    link.unlink()

        return cached(f"trees/{name}", fill)


def _link(source: Path, destination: Path) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
