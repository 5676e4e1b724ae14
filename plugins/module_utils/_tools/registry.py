# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The adapters of each tool. They are imported on demand, since every call to a board compiles what it imports."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .launcher import Launcher
    from .layout import Layout
    from .reader import Reader

TOOLS = ("nsys", "ncu", "ndld")


def layout_of(tool: str) -> "Layout":
    from .ncu.layout import NcuLayout
    from .ndld.layout import NdldLayout
    from .nsys.layout import NsysLayout

    return {"nsys": NsysLayout(), "ncu": NcuLayout(), "ndld": NdldLayout()}[tool]


def launcher_of(tool: str) -> "Launcher":
    from .ncu.launcher import NcuLauncher
    from .ndld.launcher import NdldLauncher
    from .nsys.launcher import NsysLauncher

    return {"nsys": NsysLauncher(), "ncu": NcuLauncher(), "ndld": NdldLauncher()}[tool]


def reader_of(tool: str) -> "Reader":
    from .ncu.reader import NcuReader
    from .ndld.reader import NdldReader
    from .nsys.reader import NsysReader

    return {"nsys": NsysReader(), "ncu": NcuReader(), "ndld": NdldReader()}[tool]
