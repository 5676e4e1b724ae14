# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The controller's call for doctor."""

from .._doctor.examine import examine

__all__ = ["examine"]
