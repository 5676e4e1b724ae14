# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What must hold of an unbooted root filesystem before anything is put into it."""

import os
from typing import List

from .._board.identity import architecture
from .._elf.sysroot import Sysroot
from .._records.board import BoardFacts
from .._records.finding import Finding, bad_input, finding


def require_image(root: str) -> None:
    if not (os.path.isdir(root) and architecture(Sysroot(root))):
        inner = os.path.join(root, "rootfs")
        remedy = "Name {}.".format(inner) if os.path.isdir(inner) else "Name the folder that holds its etc and usr."
        raise bad_input("nsight_root is {}, which holds no unpacked Linux system.".format(root), remedy)


def without_driver(findings: List[Finding]) -> List[Finding]:
    """No driver is loaded in an image, and a container's is given to it when it starts."""
    return [item for item in findings if item["code"] != "driver_missing"]


def check_image(files: Sysroot, board: BoardFacts) -> List[Finding]:
    # Until then it is plain Ubuntu, and would get a server's build.
    if board["family"] == "sbsa" and os.path.exists(os.path.join(files.folder, "../apply_binaries.sh")):
        message = "{} does not say which L4T release it is.".format(files.folder)
        raise bad_input(message, "Run apply_binaries.sh first, and then setup.")
    if os.geteuid() == 0:
        return []
    message = "The files that setup puts into the image will belong to user {}, not to root.".format(os.geteuid())
    remedy = "Run the playbook with --become, or give them to root when you pack the image."
    return [finding("unsafe_path", message, severity="warning", remedy=remedy)]
