# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the declaration of a profiler says."""

from typing import TYPE_CHECKING, Tuple

if TYPE_CHECKING:
    from .command import CommandBuilder
    from .layout import Layout
    from .reader import Reader


class Tool:
    """The adapters are imported on demand, since every call to a board compiles what it imports."""

    name: str
    # What else users may call it.
    aliases: Tuple[str, ...] = ()
    # Whether setup installs it unasked, and whether its packages may hold the other tools.
    by_default = True
    bundles_others = True

    def layout(self) -> "Layout":
        raise NotImplementedError

    def command_builder(self) -> "CommandBuilder":
        raise NotImplementedError

    def reader(self) -> "Reader":
        raise NotImplementedError
