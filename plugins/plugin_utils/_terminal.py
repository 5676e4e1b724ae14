# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the user reads while a playbook runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._findings.model import Finding

_COLOURS = {"error": "red", "warning": "bright purple"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, colour: str | None = None) -> None:
    # Boards and workloads supply some of the text, and must not drive the terminal.
    Display().display(_CONTROL_CHARACTERS.sub("?", text), color=colour)


def say_findings(findings: Iterable[Finding], indent: str = "  ") -> None:
    """Print each finding with its remedy. Evidence, and findings that are only information, need -v."""
    verbose = Display().verbosity > 0
    said = set()
    for item in findings:
        if item["severity"] == "info" and not verbose:
            continue
        lines = [f"{item['severity']} {item['code']}: {item['message']}"]
        if verbose and item["evidence"]:
            lines += [f"  | {line}" for line in item["evidence"].splitlines()]
        lines.append(f"  remedy: {item['remedy']}")
        text = "\n".join(indent + line for line in lines)
        # Repeats of a job may differ only in evidence that is not shown.
        if text not in said:
            said.add(text)
            say(text, _COLOURS.get(item["severity"]))


def shown(path: Path) -> str:
    """A path as short as it can be from where the user stands."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
