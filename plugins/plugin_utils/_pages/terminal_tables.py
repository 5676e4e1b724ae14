# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Results and comparisons as tables in the terminal."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...module_utils._counting import counted
from .._runs.causes import cause_sentence
from .._runs.comparison import Comparison, main_cause
from .._runs.explanation import explain
from .._runs.result import JobResults
from .._runs.run import Run
from .._terminal import Terminal, shown
from .check_rows import Cells, comparison_rows, main_figures

_RESULTS_EXPLAINED = 12
_COLOURS = {
    **dict.fromkeys(("passed", "reference")),
    **dict.fromkeys(("regressed", "over budget", "failed"), "red"),
    "improved": "green",
}


def say_results(terminal: Terminal, runs: Sequence[Run], fetched: Collection[tuple[str, str, str]]) -> None:
    """One line for each (run id, board, job) that this play fetched, with its findings."""
    for run in runs:
        terminal.secrets.update(run.secrets)
    listed = [(run, result) for run in runs for result in run.results if (run.run_id, *result.pair) in fetched]
    rows = [[*([run.run_id] if len(runs) > 1 else []), *result.pair, *_outcome(result)] for run, result in listed]
    for line, (_, result) in zip(_aligned(terminal, rows), listed, strict=True):
        terminal.say(line, None if result.ok else "red")
        if result.good and result.good[-1].summary.gpu and len(listed) <= _RESULTS_EXPLAINED:
            terminal.say(f"  {explain(result.good[-1].summary)[0]}")
        terminal.say_findings(result.findings)
        if not result.ok:
            terminal.say(f"  files: {shown(next(repeat.folder for repeat in result.repeats if not repeat.ok))}")


def _outcome(result: JobResults) -> list[str]:
    text = main_figures(result)
    repeats = counted(len(result.repeats), "repeat")
    if len(result.repeats) > 1:
        failed = len(result.repeats) - len(result.good)
        text = ", ".join(filter(None, [text, f"{failed} of {repeats} failed" if failed else f"over {repeats}"]))
    return [result.status, text]


def say_comparisons(terminal: Terminal, comparisons: Sequence[Comparison]) -> None:
    rows = [["board", "job", *Cells._fields]]
    rows += [[entry["host"], entry["job"], *cells] for entry in comparisons for cells in comparison_rows(entry)]
    for line, row in zip(_aligned(terminal, rows), rows, strict=True):
        terminal.say(line, _COLOURS.get(row[-1], "bright purple") if row is not rows[0] else None)
    for comparison in comparisons:
        cause = main_cause(comparison)
        if cause or any(map(terminal.shows, comparison["findings"])):
            terminal.say(f"{comparison['host']} {comparison['job']}:")
        terminal.say_findings(comparison["findings"])
        if cause:
            terminal.say(f"  Top cause: {cause_sentence(cause)}")


def _aligned(terminal: Terminal, rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [terminal.secrets.mask_all(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
