# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about what a profiler printed and what its report holds."""

from .code import Code

CODES = {
    "no_report": Code("The profiler ended without writing a report.", "Read profiler.log in the result's folder."),
}
