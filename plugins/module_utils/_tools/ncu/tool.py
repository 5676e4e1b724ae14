# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nsight Compute."""

from typing import TYPE_CHECKING

from ..tool import Tool

if TYPE_CHECKING:
    from ..command import CommandBuilder
    from ..layout import Layout
    from ..reader import Reader


class Ncu(Tool):
    name = "ncu"
    aliases = ("nsight-compute",)

    def layout(self) -> "Layout":
        from .layout import NcuLayout

        return NcuLayout()

    def command_builder(self) -> "CommandBuilder":
        from .command import NcuCommandBuilder

        return NcuCommandBuilder(self.layout())

    def reader(self) -> "Reader":
        from .reader import NcuReader

        return NcuReader(self.layout())
