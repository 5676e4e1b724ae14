"""Shows large trees to a virtual board without copying them."""

from ..lab.cache import run


def lend(board, trees):
    """Mount {path on the board: folder} read-only. A board sees only what was mounted before it started."""
    for path, tree in trees.items():
        place = board.rootfs / path.lstrip("/")
        place.mkdir(parents=True, exist_ok=True)
        run("mount", "--bind", "-o", "ro", tree, place)
    return board
