# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about getting and installing builds."""

from .code import Code

CODES = {
    "checksum_mismatch": Code("A file is not the one that its checksum names.", "Fetch it again."),
    "not_installed": Code("The collection has not installed this tool on the board.", "Run boardlab.nsight.setup."),
}
