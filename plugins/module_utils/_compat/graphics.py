# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the choice of a build needs to know about a board's GPU."""

from typing import List, Optional

from .._board.gpu import examine_gpu
from .._elf.sysroot import Sysroot
from .._paths import expand
from .._records.board import BoardFacts
from .._tools.registry import layout_of
from .._typing import TypedDict
from .grading import require_usable


class Graphics(TypedDict):
    # The newest CUDA that the driver serves.
    cuda: Optional[str]
    compute_capabilities: List[str]


def graphics_for(tool: str, board: BoardFacts, root: str) -> Graphics:
    """Refuses a GPU on which no build of the tool can do its work."""
    gpu = examine_gpu(board, Sysroot(expand(root) if root else "/"))
    require_usable(layout_of(tool).check_chip(gpu))
    return {"cuda": gpu.cuda, "compute_capabilities": [chip.compute_capability for chip in gpu.chips]}
