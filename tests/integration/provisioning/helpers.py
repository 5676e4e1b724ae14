"""Real builds, made small enough to pack in a test, and what setup leaves on a board."""

import shutil

from tests.lab.cache import NATIVE_ARCH, cached

# The GUI, and libraries that only a GPU would load.
_UNUSED = shutil.ignore_patterns(
    *("libQt*", "Mesa", "Plugins", "resources", "translations", "python", "Scripts", "reports", "extras"),
    *("libcupti*", "libnvperf*", "libicu*", "QtWebEngineProcess", "CudaGpuInfoDumper", "libToolsInjectionO*"),
)


def small_nsys(builds, arch=NATIVE_ARCH):
    def copy(folder):
        shutil.copytree(builds.nsys_tree("2023.4.4", arch), folder, symlinks=True, ignore=_UNUSED, dirs_exist_ok=True)

    return cached(f"trees/small-nsys-{arch}", copy)


def hashes(board, prefix="/opt/nsight"):
    return board.run(f"cd {prefix} && find nsys-current/ -type f | sort | xargs sha256sum").stdout


def by_hand(board, command="nsys"):
    """What the login user gets, and what sudo gets."""
    return [board.run(f"{sudo}{command} --version", user="nvidia").stdout for sudo in ("", "sudo ")]


def changed(played, board):
    return played.recap[board.name]["changed"]
