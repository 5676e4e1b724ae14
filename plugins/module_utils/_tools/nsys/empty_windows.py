# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A window is worth nothing unless the program worked in it."""

from typing import AbstractSet, List

from ..._records.finding import Finding, finding
from ..._records.manifest import ReadOptions

_WHY = " nsys leaves out a range that opens before the window and closes after it."


def judge_window(options: ReadOptions, holds: AbstractSet[str], has_events: bool) -> List[Finding]:
    if not options.get("is_window"):
        return []
    if not has_events:
        return [finding("empty_window", "The window holds no event." + _WHY * ("nvtx" in options["traced"]))]
    # An idle server still polls.
    if options["needs_data"] and holds == {"osrt"}:
        remedy = "Check that the load reaches this program. If OS calls are all that you want, set expect: [osrt]."
        return [finding("empty_window", "The window holds OS calls and no NVTX range." + _WHY, remedy=remedy)]
    return []
