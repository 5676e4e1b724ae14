# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Doctor on the controller: the words for the terminal, and doctor.json."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._board.identity import board_name
from ...module_utils._files import locked, read_rebuildable, write_json
from ...module_utils._records.finding import CAPABILITIES, Finding, distinct
from ...module_utils._typing import Json
from .._runs.layout import make_private, timestamp
from .._task_result import TaskResult
from .._terminal import Terminal
from .pages import write_doctor_page

_SEVERITIES = ("error", "warning", "info")


def describe_board(entry: Json) -> list[str]:
    board = entry["board"]
    versions = [f"{name} {board[name.lower()]}" for name in ("glibc", "CUDA", "driver") if board[name.lower()]]
    lines = [", ".join(filter(None, (board["model"], board_name(board), *versions)))]
    lines += map(_describe_tool, sorted(entry["tools"], key=lambda tool: not tool["selected"]))
    for timer in entry["timers"]:
        last = f"last {timer['last']} ({timer['last_status'] or 'outcome unknown'})" if timer["last"] else "not yet run"
        lines.append(f"timer {timer['job']} ({timer['schedule']}): next {timer['next'] or 'never'}, {last}")
    if entry["spool"] and entry["spool"]["waiting"]:
        lines.append("results waiting in {path}: {waiting} ({used_mb} MB)".format(**entry["spool"]))
    return lines


def _describe_tool(tool: Json) -> str:
    if tool["origin"] == "collection":
        role = "in use" if tool["selected"] else "kept"
    else:
        role = "best found; jobs need setup first" if tool["selected"] else "also found"
    return f"{tool['tool']} {tool['version'] or 'of unknown version'} ({role}): {tool['executable']}"


def entry_of(result: TaskResult) -> Json:
    """A host's entry in doctor.json, also for one that could not be examined."""
    unknown = dict.fromkeys(CAPABILITIES, "unknown")
    blank: Json = {"board": None, "tools": [], "capabilities": unknown, "timers": [], "spool": None}
    return {**blank, **result.details.get("examined", {}), "findings": distinct(result.findings)}


def capability_table(entries: dict[str, Json]) -> str:
    """Each capability's name takes two lines, so that the table fits a terminal."""
    rows = [["", *(name.split("_")[0] for name in CAPABILITIES)], ["", *(name.split("_")[1] for name in CAPABILITIES)]]
    rows += [[host, *(entry["capabilities"][name] for name in CAPABILITIES)] for host, entry in entries.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def by_boards(entries: dict[str, Json]) -> dict[str, list[Finding]]:
    """The findings, gravest first, under the boards that share them. A fleet's common fault is said once."""
    sharing: dict[tuple[str, ...], tuple[Finding, list[str]]] = {}
    for host, entry in entries.items():
        for item in entry["findings"]:
            sharing.setdefault((item["severity"], item["message"], item["remedy"]), (item, []))[1].append(host)
    grouped: dict[str, list[Finding]] = {}
    for item, hosts in sorted(sharing.values(), key=lambda pair: _SEVERITIES.index(pair[0]["severity"])):
        grouped.setdefault(", ".join(dict.fromkeys(hosts)), []).append(item)
    return grouped


def store(results_dir: Path, entries: dict[str, Json]) -> Path:
    """Update these hosts in doctor.json, keep those that --limit or a slice left out, and give the page."""

    make_private(results_dir)
    path = str(results_dir / "doctor.json")
    with locked(str(results_dir)):
        hosts = _stored_hosts(path) | {host: {**entry, "checked": timestamp()} for host, entry in entries.items()}
        write_json(path, {"hosts": hosts})
        return write_doctor_page(results_dir, {"hosts": hosts})


def _stored_hosts(path: str) -> dict[str, Json]:
    """Whatever is damaged is dropped, since doctor can tell it all again. A newer format is refused."""
    hosts = (read_rebuildable(path) or {}).get("hosts")
    fields = entry_of(TaskResult()).keys()
    stored = hosts.items() if isinstance(hosts, dict) else ()
    return {host: entry for host, entry in stored if isinstance(entry, dict) and fields <= entry.keys()}


def say_examined(terminal: Terminal, results: dict[str, TaskResult]) -> None:
    entries = {host: entry_of(result) for host, result in results.items()}
    for host, result in results.items():
        first, *rest = result.lines or ["not examined"]
        terminal.say_block(f"{host}: {first}", rest, None if result.ok else "red")
    terminal.say_lines(["", *capability_table(entries).splitlines()])
    for hosts, findings in by_boards(entries).items():
        if any(map(terminal.shows, findings)):
            terminal.say_lines(["", f"{hosts}:"])
            terminal.say_findings(findings)
