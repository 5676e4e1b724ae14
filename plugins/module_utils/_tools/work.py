# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The figures that need a summary: how often a range ran, and the energy for each unit of work."""

from typing import Dict, List

from .._records.figure import Figure, energy_figures, to_a_second
from .._records.finding import Finding, finding
from .._records.summary import Summary


def count_ranges(summary: Summary, figures: Dict[str, Figure]) -> List[Finding]:
    rows = {row["name"]: row for row in summary.timings["nvtx"]}
    findings = []
    for name, figure in figures.items():
        if figure["nvtx"] in rows and figure["nvtx"]:
            row = rows[figure["nvtx"]]
            # The energy was also spent on the calls that the warm-up leaves out.
            summary.figures[name] = row["count"] + int(str(row.get("warmup_calls", 0)))
        elif figure["nvtx"]:
            message = "The figure {} counts the range {}, which the report does not hold.".format(name, figure["nvtx"])
            remedy = "Its largest ranges are: {}.".format(", ".join(list(rows)[:5])) if rows else "Trace nvtx."
            findings.append(finding("figure_missing", message, remedy=remedy))
    return findings


def add_energy(summary: Summary, figures: Dict[str, Figure]) -> None:
    """In millijoules. Without a power reading, or without any work, it is unknown."""
    telemetry = summary.telemetry or {}
    for name, source in energy_figures(figures).items():
        work = summary.figures.get(source, 0)
        if work > 0 and telemetry.get("energy_j") is not None:
            spent = 1000 * telemetry["energy_j"]
            if figures[source]["rate"]:
                spent, work = telemetry["mean_power_mw"], work * to_a_second(source, figures[source])
            summary.figures[name] = float("{:.6g}".format(spent / work))
