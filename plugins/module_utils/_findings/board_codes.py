# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about a board and whether a build can work on it."""

from .code import Code

CODES = {
    "needs_privileges": Code("The work needs root.", "Run the playbook with --become."),
    "python_too_old": Code("The board's Python is too old.", "Install Python 3.6 or later on the board."),
    "disk_space": Code("A disk is full, or too nearly so.", "Free some space, or choose a folder on a larger disk."),
}
