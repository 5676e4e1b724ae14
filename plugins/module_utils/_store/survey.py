# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Setup's first call to a board, and its only one when there is nothing to do."""

import contextlib
from typing import Dict, List, Optional

from .._board.identity import BoardFacts, identify
from .._findings.model import Finding
from .._paths import Paths, resolve
from .._typing import Json, TypedDict
from .builds import intact_abi_findings
from .integrity import inspect, libraries_state, stamp
from .links import command_path, link_path
from .store import Record, Store
from .switching import settle
from .system import pending_settings


class Present(TypedDict):
    """A build that the prefix holds."""

    record: Record
    damaged: List[str]
    findings: List[Finding]
    # What `switch` would change.
    pending: List[str]


class Survey(TypedDict):
    board: BoardFacts
    # By tool: the wanted build if it is there, and what the user types to run the tool.
    present: Dict[str, Optional[Present]]
    commands: Dict[str, str]
    # The digests of all the builds in the prefix.
    digests: List[str]
    pending_settings: List[str]
    findings: List[Finding]


def survey(paths: Paths, wanted: Dict[str, str], keep: int, settings: Json, check_mode: bool) -> Survey:
    """`wanted` gives each tool's digest, or nothing where the build is still to be chosen."""
    resolved, board = resolve(paths), identify()
    store = Store(resolved["prefix"])
    pending, findings = pending_settings(store, board, settings)
    return {
        "board": board,
        "present": {tool: look_for(paths, digest, keep, check_mode) for tool, digest in wanted.items()},
        "commands": {tool: link_path(resolved["link_dir"], tool) or command_path(store, tool) for tool in wanted},
        "digests": [record["digest"] for record in store.records()],
        "pending_settings": pending,
        "findings": findings,
    }


def look_for(paths: Paths, digest: str, keep: int, check_mode: bool) -> Optional[Present]:
    paths = resolve(paths)
    store = Store(paths["prefix"])
    record = next((record for record in store.records() if record["digest"] == digest), None)
    files = store.files(record["name"]) if record else None
    if not record or not files:
        return None
    damaged, touched = inspect(store.folder(record["name"]), files)
    if damaged:
        return {"record": record, "damaged": damaged, "findings": [], "pending": []}
    libraries = libraries_state()
    findings = intact_abi_findings(record)
    if not check_mode and (touched or record["libraries"] != libraries):
        record["libraries"], record["abi_findings"] = libraries, findings
        _remember(store, record, files)
    pending = settle(store, paths, record, keep, check_mode=True)
    return {"record": record, "damaged": [], "findings": findings, "pending": pending}


def _remember(store: Store, record: Record, files: Json) -> None:
    """Spare the next call the slow checks. The prefix may have been made read-only since the install."""
    with contextlib.suppress(OSError), store.changing():
        store.save_files(record["name"], stamp(store.folder(record["name"]), files))
        store.save_record(record)
