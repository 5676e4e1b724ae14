# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The package that provides a library. The table lies with the diagnosis of logs, which needs it too."""

from .._analysis.packages import provider

__all__ = ["provider"]
