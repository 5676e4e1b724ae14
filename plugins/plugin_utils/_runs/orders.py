# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What plays have asked of the boards, so that a run can tell whether it is whole."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from ...module_utils._files import locked, read_json, write_json
from ...module_utils._records.job import Job
from .layout import RECORD, salted_key
from .records import Order
from .stored import checked

# These say how often a job runs and how it is judged, not what it measures.
_NOT_IN_THE_KEY = ("repeat", "gate", "schedule", "remarks")


def add_keys(results_dir: Path, jobs: list[Job]) -> None:
    with locked(str(results_dir)):
        for job in jobs:
            measured = {name: value for name, value in job.items() if name not in _NOT_IN_THE_KEY}
            job["key"] = salted_key(results_dir, json.dumps(measured, sort_keys=True))


@contextlib.contextmanager
def ordering(run_folder: Path, host: str, jobs: list[Job]) -> Iterator[Callable[[str], object]]:
    """Gives a function that takes the batch's id. The orders are noted first, since the play may be killed."""

    def note(batch: str) -> list[Order]:
        orders = (
            Order(host=host, job=job["name"], job_name=job["job_name"], repeats=job["repeat"], batch=batch)
            for job in jobs
        )
        return _replace(run_folder, host, jobs, list(orders))

    earlier = note("")
    try:
        yield note
    except Exception:
        # The board's own failure is recorded, and nothing is on its way.
        _replace(run_folder, host, jobs, earlier)
        raise


def _replace(run_folder: Path, host: str, jobs: list[Job], orders: list[Order]) -> list[Order]:
    """Returns the orders that these jobs had."""
    pairs = {(host, job["name"]) for job in jobs}
    with locked(str(run_folder.parent)):
        record = read_json(str(run_folder / RECORD)) or {}
        stored = checked(record.get("orders", []), list[Order], run_folder / RECORD)
        kept = [order for order in stored if (order["host"], order["job"]) not in pairs]
        write_json(str(run_folder / RECORD), {**record, "orders": kept + orders, "unfinished": True})
    return [order for order in stored if (order["host"], order["job"]) in pairs]
