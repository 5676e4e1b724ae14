# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every profiler that the collection knows."""

from typing import TYPE_CHECKING, Dict

from .ncu.tool import Ncu
from .ndld.tool import Ndld
from .none.tool import NoProfiler
from .nsys.tool import Nsys
from .tool import Tool

if TYPE_CHECKING:
    from .command import CommandBuilder
    from .layout import Layout
    from .reader import Reader

TOOLS: Dict[str, Tool] = {tool.name: tool for tool in (Nsys(), Ncu(), Ndld())}
# What a job can name. Only TOOLS have builds.
JOB_TOOLS: Dict[str, Tool] = {**TOOLS, NoProfiler.name: NoProfiler()}


def layout_of(tool: str) -> "Layout":
    return TOOLS[tool].layout()


def command_builder_of(tool: str) -> "CommandBuilder":
    return JOB_TOOLS[tool].command_builder()


def reader_of(tool: str) -> "Reader":
    return JOB_TOOLS[tool].reader()
