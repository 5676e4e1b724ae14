"""Real raw streams of nsys. They are recorded on a virtual board, since they hold every process's environment."""

import shutil

from ..lab.builds import Builds
from .main_job import WORKLOAD


def record_stream(board, nsys_tree, folder):
    """Leave report.qdstrm and profiler.log in the folder, by running the target directory without its importer."""
    home = f"/opt/{nsys_tree.name}"
    target = next(nsys_tree.glob("target-linux-*"))
    inside = board.rootfs / home.lstrip("/")
    Builds.clone(target, inside / target.name)
    shutil.copyfile(WORKLOAD, inside / "workload.py")
    # The stream decides: 2020.4 sometimes aborts once it has written it.
    board.run(
        f"cd {home} && {target.name}/nsys profile -t nvtx,osrt -s none --cpuctxsw=none -o report "
        "python3 workload.py --iterations 3 >profiler.log 2>&1",
        check=False,
    )
    for name in ("report.qdstrm", "profiler.log"):
        shutil.copyfile(inside / name, folder / name)
    shutil.rmtree(inside)
