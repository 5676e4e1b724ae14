# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""accepted.json: the baseline that someone chose for each board and job. Nothing can rebuild it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from ...module_utils._files import write_json
from .._config.results import check_run_id
from .layout import ACCEPTED, timestamp
from .result import Pair
from .stored import read_checked
from .wording import natural


class Acceptance(TypedDict):
    host: str
    job: str
    job_name: str
    run_id: str
    # They are named, so that results which join the run later do not move the baseline.
    repeats: list[int]
    reason: str
    # In words, what it accepted, and then when.
    change: str
    accepted: str


class _Replaced(Acceptance):
    replaced: str


class _Gone(TypedDict):
    host: str
    job: str
    after: list[str]


class _Stored(TypedDict):
    baselines: list[Acceptance]
    replaced: list[_Replaced]
    gone: list[_Gone]


@dataclass
class Accepted:
    baselines: dict[Pair, Acceptance] = field(default_factory=dict)
    # The entries that were replaced or withdrawn, the oldest first.
    replaced: list[_Replaced] = field(default_factory=list)
    # For each board and job that someone agreed may be gone, the runs that need not be followed by another result.
    gone: dict[Pair, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Accepted:
        stored = read_checked(path, _Stored, ACCEPTED)
        if stored is None:
            return cls()
        for entry in stored["baselines"]:
            check_run_id(entry["run_id"])
        baselines = {(entry["host"], entry["job"]): entry for entry in stored["baselines"]}
        return cls(
            baselines, stored["replaced"], {(item["host"], item["job"]): item["after"] for item in stored["gone"]}
        )

    def write(self, path: Path) -> None:
        baselines = [self.baselines[pair] for pair in sorted(self.baselines, key=natural)]
        gone = [{"host": host, "job": job, "after": run_ids} for (host, job), run_ids in sorted(self.gone.items())]
        write_json(str(path), {"baselines": baselines, "replaced": self.replaced, "gone": gone})

    def retire(self, pair: Pair) -> None:
        if pair in self.baselines:
            self.replaced.append({**self.baselines.pop(pair), "replaced": timestamp()})


def accepted_run(baselines: dict[Pair, Acceptance], pair: Pair) -> str:
    return baselines[pair]["run_id"] if pair in baselines else ""
