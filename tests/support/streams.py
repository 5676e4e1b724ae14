"""Real raw streams of nsys. They are recorded on a virtual board, since they hold every process's environment."""

import shutil

from ansible_collections.boardlab.nsight.plugins.module_utils._tools.nsys.launcher import NsysLauncher

from ..lab.builds import Builds
from .main_job import WORKLOAD


def nsys_by_hand(board, command, user="root"):
    """Run a shell command that holds `nsys profile`, and return its output.

    Its status is not to be trusted: 2020.4 sometimes aborts after its work, and later builds may lose their agent.
    """
    for _ in range(3):
        said = board.run(f"({command}) 2>&1", user=user, check=False).stdout
        if not NsysLauncher().lost_agent(said):
            break
    return said


def record_stream(board, nsys_tree, folder):
    """Leave report.qdstrm and profiler.log in the folder, by running the target directory without its importer."""
    home = f"/opt/{nsys_tree.name}"
    target = next(nsys_tree.glob("target-linux-*"))
    inside = board.rootfs / home.lstrip("/")
    Builds.clone(target, inside / target.name)
    shutil.copyfile(WORKLOAD, inside / "workload.py")
    profile = f"{target.name}/nsys profile -t nvtx,osrt -s none --cpuctxsw=none -o report"
    said = nsys_by_hand(board, f"cd {home} && {profile} python3 workload.py --iterations 3")
    (folder / "profiler.log").write_text(said)
    shutil.copyfile(inside / "report.qdstrm", folder / "report.qdstrm")
    shutil.rmtree(inside)
