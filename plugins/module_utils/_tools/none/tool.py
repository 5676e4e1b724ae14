# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""`tool: none`: a job with no profiler, for its wall time, its figures and the board's telemetry."""

from typing import TYPE_CHECKING

from ..tool import Tool

if TYPE_CHECKING:
    from ..command import CommandBuilder
    from ..reader import Reader


class NoProfiler(Tool):
    name = "none"

    def command_builder(self) -> "CommandBuilder":
        from ..layout import Layout
        from .plain import PlainCommandBuilder

        return PlainCommandBuilder(Layout())

    def reader(self) -> "Reader":
        from ..layout import Layout
        from .plain import PlainReader

        return PlainReader(Layout())
