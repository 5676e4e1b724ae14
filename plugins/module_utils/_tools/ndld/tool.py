# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nsight Deep Learning Designer."""

from typing import TYPE_CHECKING

from ..tool import Tool

if TYPE_CHECKING:
    from ..command import CommandBuilder
    from ..layout import Layout
    from ..reader import Reader


class Ndld(Tool):
    name = "ndld"
    aliases = ("ndld-prof",)
    by_default = False
    bundles_others = False

    def layout(self) -> "Layout":
        from .layout import NdldLayout

        return NdldLayout()

    def command_builder(self) -> "CommandBuilder":
        from .command import NdldCommandBuilder

        return NdldCommandBuilder(self.layout())

    def reader(self) -> "Reader":
        from .reader import NdldReader

        return NdldReader(self.layout())
