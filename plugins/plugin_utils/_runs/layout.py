# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run ids, and where a run and its results lie in the results folder."""

from __future__ import annotations

import hmac
import itertools
import os
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import quote

from ...module_utils._files import locked, read_json, write_atomically, write_json
from ...module_utils._records.finding import bad_input
from .._analysis.summary import ANALYSIS
from .._config.results import check_run_id
from .._letter_case import twin_of

ACCEPTED = "accepted.json"
RECORD = "run.json"
SUMMARY = "summary.json"
# Beside a summary that another version of the analysis made.
NEW_SUMMARY = f"summary.analysis-{ANALYSIS}.json"
PAGE = "report.html"
JUNIT = "junit.xml"
TABLE = "summary.csv"
MARKDOWN = "summary.md"
METRICS = "metrics.prom"
# In a result: the files that could not be cleaned.
UNCLEAN = "unclean"
LATEST = "latest"
SCHEDULED = "-scheduled"
# No run id can start with an underscore.
INSPECTED = "_inspect"
_LONGEST_NAME = 255
_SALT = ".salt"


def scheduled_run_id(due: str) -> str:
    """The run of one night, named by the day on which it ends.

    Nights change at noon UTC, which keeps the small hours together from the American west coast to Japan.
    """
    moment = parse_time(due)
    if moment is None:
        raise bad_input(f"{due!r} is not a time in ISO format.")
    return f"{moment + timedelta(hours=12):%Y%m%d}{SCHEDULED}"


def parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text).replace("Z", "+00:00"))
    except ValueError:
        return None
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def timestamp(moment: datetime | None = None) -> str:
    """A UTC time, by default now, in a form that sorts as text."""
    return f"{moment or datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"


def make_private(folder: Path) -> None:
    """Logs and unclean reports may hold secrets. A folder that is there already keeps its mode."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _make_own(folder: Path) -> None:
    make_private(folder)
    if twin := twin_of(folder):
        message = f"This disk ignores case, so the results of {folder.name} would mix with those of {twin}."
        raise bad_input(message, "Rename one of the two, or move nsight_results_dir. Results stay on the board.")


def result_folder(results_dir: Path, run_id: str, host: str, job: str, repeat: int) -> Path:
    """Where one result belongs. Its parents are made; the folder itself is not."""
    folder = results_dir
    make_private(folder)
    for name in (check_run_id(run_id), folder_name(host), folder_name(job)):
        folder /= name
        _make_own(folder)
    return folder / str(int(repeat))


def folder_name(name: str) -> str:
    """One path component, from which `unquote` gives the name back."""
    if not name:
        raise bad_input("A result needs the name of its board and of its job.")
    quoted = quote(name, safe="@:+,=")
    if len(quoted) > _LONGEST_NAME:
        # Quoting makes nine characters of one CJK character.
        quoted = "".join(letter if ord(letter) > 127 else quote(letter, safe="@:+,=") for letter in name)
    if len(quoted.encode()) > _LONGEST_NAME:
        raise bad_input(f"The name {name[:20]}... is too long for a folder.", "Shorten it, or set board_name.")
    if quoted.startswith(".") or quoted.lower() in (RECORD, PAGE, JUNIT, TABLE, MARKDOWN, METRICS):
        return quoted.replace(".", "%2E")
    return quoted


def new_run_id(results_dir: Path) -> str:
    stem = f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not (results_dir / name).exists())


def open_run(results_dir: Path, run_id: str, labels: dict[str, str], experiment: bool = False, host: str = "") -> str:
    """Start a run, or join the one of that id. The controller's clock orders runs, since a board's may be wrong."""
    make_private(results_dir)
    with locked(str(results_dir)):
        folder, now = results_dir / (run_id or new_run_id(results_dir)), timestamp()
        _make_own(folder)
        record = read_json(str(folder / RECORD)) or {"run_id": folder.name, "started": now, "experiment": experiment}
        record["labels"] = {**record.get("labels", {}), **labels}
        record["host_labels"] = {**record.get("host_labels", {}), **({host: labels} if host else {})}
        record["experiment"] = experiment and bool(record.get("experiment"))
        write_json(str(folder / RECORD), {**record, "joined": now, "written": now})
    return folder.name


def salted_key(results_dir: Path, text: str) -> str:
    """Stands for a text that may hold a secret. A plain checksum would let whoever reads it test guesses.

    The caller holds the folder's lock.
    """
    path = results_dir / _SALT
    if not path.exists():
        make_private(results_dir)
        write_atomically(str(path), os.urandom(16).hex().encode())
    return hmac.new(path.read_bytes(), text.encode("utf-8", "replace"), "sha256").hexdigest()[:12]
