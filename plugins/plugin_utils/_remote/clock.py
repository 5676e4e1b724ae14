# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compares a board's clock with the controller's."""

from __future__ import annotations

from ...module_utils._records.finding import Finding, finding

TOLERATED_SKEW_S = 60


def check_clock(board_time: float, asked_at: float, answered_at: float) -> list[Finding]:
    """The board read its clock at some moment between the other two, however slow the connection."""
    skew = max(board_time - answered_at, asked_at - board_time)
    if skew <= TOLERATED_SKEW_S:
        return []
    unit, size = next(pair for pair in (("days", 86400), ("hours", 3600), ("seconds", 1)) if skew >= 2 * pair[1])
    side = "ahead of" if board_time > answered_at else "behind"
    return [finding("clock_skew", f"The board's clock is {skew / size:.0f} {unit} {side} the controller's.")]
