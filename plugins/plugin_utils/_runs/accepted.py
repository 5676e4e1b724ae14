# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""accepted.json: the baseline that someone chose for each board and job. Nothing can rebuild it."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._files import write_json
from ...module_utils._typing import Json
from .._config.run_ids import check_run_id
from .layout import timestamp
from .result import JobResults, Pair, read_checked
from .wording import natural

ACCEPTED = "accepted.json"


def read_accepted(results_dir: Path) -> dict[Pair, Json]:
    stored = read_checked(results_dir / ACCEPTED, _shape) or {"baselines": []}
    return {(entry["host"], entry["job"]): entry for entry in stored["baselines"]}


def write_accepted(results_dir: Path, accepted: dict[Pair, Json]) -> None:
    write_json(str(results_dir / ACCEPTED), {"baselines": [accepted[pair] for pair in sorted(accepted, key=natural)]})


def acceptance(run_id: str, result: JobResults, reason: str) -> Json:
    """The repeats are named, so that results which join the run later do not move the baseline."""
    return {
        "host": result.host,
        "job": result.job,
        "job_name": result.job_name,
        "run_id": run_id,
        "repeats": [repeat.number for repeat in result.repeats],
        "reason": reason,
        "accepted": timestamp(),
    }


def _shape(stored: Json) -> Json:
    def entry_shape(entry: Json) -> Json:
        return {
            **entry,
            **{key: str(entry[key]) for key in ("host", "job", "job_name", "reason", "accepted")},
            "run_id": check_run_id(entry["run_id"]),
            "repeats": [int(number) for number in entry["repeats"]],
        }

    return {"baselines": [entry_shape(entry) for entry in stored["baselines"]]}
