# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Results and comparisons as tables in the terminal."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._runs.causes import cause_sentence
from .._runs.comparison import Check, Comparison
from .._runs.measures import headline
from .._runs.result import JobResults
from .._runs.run import Run
from .._runs.wording import amount, change, counted
from .._terminal import Terminal, shown

_COLOURS = {"passed": None, "improved": "green", "regressed": "red", "failed": "red"}
# Of a gate that covers many rows, the terminal shows all that moved, and this many that did not.
_PASSED_CHECKS = 4


def say_results(terminal: Terminal, runs: Sequence[Run], fetched: Collection[tuple[str, str, str]]) -> None:
    """One line for each (run id, board, job) that this play fetched, with its findings."""
    listed = [(run, result) for run in runs for result in run.results if (run.run_id, *result.pair) in fetched]
    rows = [[*([run.run_id] if len(runs) > 1 else []), *result.pair, *_outcome(result)] for run, result in listed]
    for line, (_, result) in zip(_aligned(rows), listed, strict=True):
        terminal.say(line, None if result.ok else "red")
        terminal.say_findings(result.findings)
        if not result.ok:
            terminal.say(f"  files: {shown(next(repeat.folder for repeat in result.repeats if not repeat.ok))}")


def _outcome(result: JobResults) -> list[str]:
    figure = headline(result)
    text = f"{figure['label']} {amount(figure['value'], figure['unit'])}" if figure else ""
    repeats = counted(len(result.repeats), "repeat")
    if len(result.repeats) > 1:
        failed = len(result.repeats) - len(result.good)
        text = ", ".join(filter(None, [text, f"{failed} of {repeats} failed" if failed else f"over {repeats}"]))
    return [result.status, text]


def say_comparisons(terminal: Terminal, comparisons: Sequence[Comparison]) -> None:
    rows = [["board", "job", "figure", "baseline", "now", "change", "limit", "noise", "verdict"]]
    for comparison in comparisons:
        rows += [[comparison["host"], comparison["job"], *cells] for cells in _comparison_rows(comparison)]
    for line, row in zip(_aligned(rows), rows, strict=True):
        terminal.say(line, _COLOURS.get(row[-1], "bright purple") if row is not rows[0] else None)
    for comparison in comparisons:
        moved = comparison["verdict"] in ("regressed", "inconclusive", "improved")
        causes = comparison["causes"][:1] if moved else []
        if causes or any(map(terminal.shows, comparison["findings"])):
            terminal.say(f"{comparison['host']} {comparison['job']}:")
        for cause in causes:
            terminal.say(f"  Top cause: {cause_sentence(cause)}")
        terminal.say_findings(comparison["findings"])


def _comparison_rows(comparison: Comparison) -> list[list[str]]:
    checks = comparison["checks"]
    unshown = [index for index, check in enumerate(checks) if check["verdict"] == "passed"][_PASSED_CHECKS:]
    rows = [_check_cells(checks[index]) for index in sorted(set(range(len(checks))) - set(unshown))]
    if unshown:
        rows.append([f"{len(unshown)} more", *[""] * 5, "passed"])
    if comparison["verdict"] not in [row[-1] for row in rows]:
        rows.append([*[""] * 6, comparison["verdict"].replace("_", " ")])
    return rows


def _check_cells(check: Check) -> list[str]:
    return [
        check["label"],
        amount(check["baseline"], check["unit"]),
        amount(check["candidate"], check["unit"]),
        change(check["change_percent"]),
        f"{check['limit_percent']:g}%",
        "unknown" if check["noise_percent"] is None else f"{check['noise_percent']:.1f}%",
        check["verdict"],
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
