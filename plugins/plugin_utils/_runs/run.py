# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""run.json: what a run holds, how its boards fared, and what compare said of it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._files import write_json
from ...module_utils._records.finding import Finding, errors, read_finding
from ...module_utils._secrets.known import Secrets
from ...module_utils._typing import Json
from .comparison import Comparison, read_comparison, verdict_of
from .gated import headline
from .layout import RECORD, parse_time, timestamp
from .result import JobResults, Pair, read_checked, read_results
from .secrets import secrets_of
from .tracked import conditions_of, tracked_figures
from .wording import natural

# Stands for the job where something concerns a board as a whole.
WHOLE_BOARD = "(board)"


@dataclass
class Run:
    """A run, with its results as they lie on disk now."""

    folder: Path
    started: str
    labels: dict[str, str]
    # Findings about the boards themselves. Those about a job are in its manifests.
    hosts: dict[str, list[Finding]]
    results: list[JobResults]
    comparisons: dict[Pair, Comparison]

    @classmethod
    def read(cls, folder: Path) -> Run:
        record = read_checked(folder / RECORD, _record_shape) or _record_shape({})
        results = read_results(folder)
        manifests = [repeat.manifest for result in results for repeat in result.repeats]
        starts = [moment for moment in (parse_time(manifest["started"]) for manifest in manifests) if moment]
        labels = {key: str(value) for manifest in manifests for key, value in manifest["labels"].items()}
        return cls(
            folder=folder,
            started=record["started"] or timestamp(min(starts, default=None)),
            labels=Secrets().mask_labels({**labels, **record["labels"]}),
            hosts={**{result.host: [] for result in results}, **record["hosts"]},
            results=results,
            comparisons=record["comparisons"],
        )

    @functools.cached_property
    def secrets(self) -> Secrets:
        """For all that is written about the run. Judging adds those of the baselines."""
        return secrets_of(repeat for result in self.results for repeat in result.repeats)

    @property
    def run_id(self) -> str:
        return self.folder.name

    @property
    def host_names(self) -> list[str]:
        return sorted(self.hosts, key=natural)

    @property
    def failed_hosts(self) -> list[str]:
        return [host for host in self.host_names if errors(self.hosts[host])]

    @property
    def status(self) -> str:
        return (
            "ok" if self.results and all(result.ok for result in self.results) and not self.failed_hosts else "failed"
        )

    @property
    def verdict(self) -> str | None:
        """A run has not passed while one of its results is still to be judged."""
        verdict = verdict_of(self.comparisons.values())
        unjudged = any(result.pair not in self.comparisons for result in self.results)
        return None if unjudged and verdict == "passed" else verdict

    def save(self, key_of: Callable[[str], str] = lambda label: "") -> None:
        """`key_of` gives a figure whose label is masked another name, by which later runs know it."""
        digests = [_digest(result, self.comparisons.get(result.pair)) for result in self.results]
        for figure in (figure for digest in digests for figure in digest["figures"]):
            if self.secrets.mask(figure["label"], prose=False) != figure["label"]:
                figure["key"] = key_of(figure["label"])
        record = {
            "run_id": self.run_id,
            "started": self.started,
            "labels": self.labels,
            "status": self.status,
            "verdict": self.verdict,
            "hosts": {host: {"findings": self.hosts[host]} for host in self.host_names},
            "results": digests,
            "comparisons": [self.comparisons[pair] for pair in sorted(self.comparisons, key=natural)],
        }
        write_json(str(self.folder / RECORD), self.secrets.mask_told(record))


def _digest(result: JobResults, comparison: Comparison | None) -> Json:
    return {
        "host": result.host,
        "job": result.job,
        "job_name": result.job_name,
        "status": result.status,
        "verdict": comparison and comparison["verdict"],
        "good_repeats": len(result.good),
        "headline": headline(result),
        "figures": tracked_figures(result),
        "conditions": conditions_of(result),
        "raw_reports": any(repeat.raw_reports() for repeat in result.repeats),
    }


def _record_shape(record: Json) -> Json:
    return {
        "started": str(record.get("started") or ""),
        "labels": dict(record.get("labels", {})),
        "hosts": {
            host: [read_finding(item) for item in entry["findings"]] for host, entry in record.get("hosts", {}).items()
        },
        "comparisons": {(item["host"], item["job"]): read_comparison(item) for item in record.get("comparisons", [])},
    }
