# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about runs, baselines and comparisons."""

from .code import Code

CODES = {
    "nothing_compared": Code("No result had a baseline.", "Profile again, or name another nsight_baseline."),
}
