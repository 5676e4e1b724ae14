# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One build of one tool, as it lies in a folder."""

from typing import Optional

from .._typing import TypedDict


class Install(TypedDict):
    tool: str
    version: Optional[str]
    # The folder that holds the target directory and what belongs with it.
    root: str
    # The target directory's name, such as target-linux-tegra-armv8.
    target_dir: str
    # Absolute paths. Only nsys has an importer.
    executable: str
    importer: Optional[str]
