# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""accepted.json: the baseline that someone chose for each board and job. Nothing can rebuild it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._files import write_json
from ...module_utils._typing import Json
from .._config.results import check_run_id
from .layout import timestamp
from .result import JobResults, Pair, read_checked
from .wording import natural

ACCEPTED = "accepted.json"


@dataclass
class Accepted:
    baselines: dict[Pair, Json] = field(default_factory=dict)
    # The entries that were replaced or withdrawn, the oldest first.
    replaced: list[Json] = field(default_factory=list)
    # For each board and job that someone agreed may be gone, the runs that need not be followed by another result.
    gone: dict[Pair, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Accepted:
        return read_checked(path, _shape) or cls()

    def write(self, path: Path) -> None:
        baselines = [self.baselines[pair] for pair in sorted(self.baselines, key=natural)]
        gone = [{"host": host, "job": job, "after": run_ids} for (host, job), run_ids in sorted(self.gone.items())]
        write_json(str(path), {"baselines": baselines, "replaced": self.replaced, "gone": gone})

    def retire(self, pair: Pair) -> None:
        if pair in self.baselines:
            self.replaced.append({**self.baselines.pop(pair), "replaced": timestamp()})


def acceptance(run_id: str, result: JobResults, reason: str, change: str) -> Json:
    """The repeats are named, so that results which join the run later do not move the baseline."""
    return {
        "host": result.host,
        "job": result.job,
        "job_name": result.job_name,
        "run_id": run_id,
        "repeats": [repeat.number for repeat in result.repeats],
        "reason": reason,
        "change": change,
        "accepted": timestamp(),
    }


def _shape(stored: Json) -> Accepted:
    def entry_shape(entry: Json) -> Json:
        return {
            **entry,
            **{key: str(entry[key]) for key in ("host", "job", "job_name", "reason", "accepted")},
            "run_id": check_run_id(entry["run_id"]),
            "repeats": [int(number) for number in entry["repeats"]],
        }

    return Accepted(
        {(entry["host"], entry["job"]): entry for entry in map(entry_shape, stored["baselines"])},
        [entry_shape(entry) for entry in stored.get("replaced", [])],
        {(item["host"], item["job"]): [str(run_id) for run_id in item["after"]] for item in stored.get("gone", [])},
    )
