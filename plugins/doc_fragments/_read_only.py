# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that the modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: The module changes nothing.
  diff_mode:
    description: Reports what it changed in diff mode.
    support: N/A
    details: The module changes nothing.
"""

    ROOT = r"""
options:
  root:
    description: The root file system to inspect, such as a mounted image or one that is not flashed yet.
    type: path
    default: /
"""
