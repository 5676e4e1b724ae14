# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nsight Systems."""

from typing import TYPE_CHECKING

from ..tool import Tool

if TYPE_CHECKING:
    from ..command import CommandBuilder
    from ..layout import Layout
    from ..reader import Reader


class Nsys(Tool):
    name = "nsys"
    aliases = ("nsight-systems",)

    def layout(self) -> "Layout":
        from .layout import NsysLayout

        return NsysLayout()

    def command_builder(self) -> "CommandBuilder":
        from .command import NsysCommandBuilder

        return NsysCommandBuilder(self.layout())

    def reader(self) -> "Reader":
        from .reader import NsysReader

        return NsysReader(self.layout())
