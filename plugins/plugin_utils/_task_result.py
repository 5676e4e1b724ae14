# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a task gives back to the play."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypedDict

from ..module_utils._records.finding import Finding, distinct, error_findings, errors
from ..module_utils._typing import Json

_FAILURES_NAMED = 3
# What Ansible adds to a registered result, and what `document` works out.
_NOT_DETAILS = (
    "ok",
    "msg",
    "failed",
    "unreachable",
    "warnings",
    "deprecations",
    "exception",
    "invocation",
    "diff",
    "item",
)


_ELSEWHERE = "or point nsight_results_dir or nsight_cache_dir, whichever holds it, elsewhere."
CONTROLLER_REMEDIES = {
    "disk_space": f"Free some space on the controller, {_ELSEWHERE} Results wait on the board meanwhile.",
    "read_only": f"Make that disk writable, {_ELSEWHERE}",
    "needs_privileges": f"Give the user who runs Ansible access to it, {_ELSEWHERE}",
}


class FetchedJob(TypedDict):
    """One repeat of a job. The paths are the controller's."""

    name: str
    repeat: int
    status: str
    folder: str
    report: str | None
    figures: dict[str, float]
    findings: list[Finding]


@dataclass
class TaskResult:
    changed: bool = False
    # For the closing summary.
    lines: list[str] = field(default_factory=list)
    # About the board or the task. Those about a job are in `jobs`.
    findings: list[Finding] = field(default_factory=list)
    # None for a module that runs no job.
    jobs: list[FetchedJob] | None = None
    reachable: bool = True
    # Whether the work ended early. That fails the task even where every finding is a warning.
    refused: bool = False
    # The return values that only this module has.
    details: Json = field(default_factory=dict)

    @classmethod
    def read(cls, registered: Json) -> TaskResult:
        own = ("changed", "lines", "findings", "jobs", "reachable")
        result = cls(**{key: registered[key] for key in own if key in registered})
        result.refused = not registered["ok"] and not result.failures()
        result.details = {
            key: value
            for key, value in registered.items()
            if key not in (*own, *_NOT_DETAILS) and not key.startswith(("ansible_", "_ansible_"))
        }
        return result

    def document(self) -> Json:
        return {
            **self.details,
            **({} if self.jobs is None else {"jobs": self.jobs}),
            "changed": self.changed,
            "lines": self.lines,
            "findings": distinct(self.findings),
            "reachable": self.reachable,
            "ok": self.ok,
            "msg": self._message(),
        }

    @property
    def ok(self) -> bool:
        return not self.refused and not self.failures()

    def failures(self) -> list[Finding]:
        failures = errors(self.findings)
        for job in self.jobs or []:
            failures += [{**item, "message": f"{job['name']}: {item['message']}"} for item in errors(job["findings"])]
        return failures

    def add(self, other: TaskResult) -> None:
        self.changed |= other.changed
        self.lines += other.lines
        # Each contact measures the board's clock a little differently.
        known = {item["code"] for item in self.findings if item["severity"] == "warning"} & {"clock_skew"}
        self.findings[:] = distinct(self.findings + [item for item in other.findings if item["code"] not in known])
        if other.jobs is not None:
            self.jobs = (self.jobs or []) + other.jobs
        self.reachable &= other.reachable
        self.refused |= other.refused
        self.details = {**other.details, **self.details}

    def short_message(self) -> str:
        """For Ansible's own line about a failure, whose explanation is printed elsewhere."""
        return f"Failed with {', '.join(dict.fromkeys(item['code'] for item in self.failures() or self.findings))}."

    def _message(self) -> str:
        failures = [] if self.ok else self.failures() or self.findings
        lines = list(dict.fromkeys(f"{item['code']}: {item['message']}" for item in failures))
        rest = len(lines[_FAILURES_NAMED:])
        return " ".join(lines[:_FAILURES_NAMED]) + (f" And {rest} more." if rest else "")


def difference(before: Iterable[str], after: Iterable[str]) -> Json:
    """Two lists of lines, as --diff shows them."""
    return {"before": "".join(f"{line}\n" for line in before), "after": "".join(f"{line}\n" for line in after)}


def controller_findings(error: Exception) -> list[Finding]:
    """As `error_findings`. What goes wrong on a board arrives as a Refusal, so an OSError is ours."""
    findings = error_findings(error)
    if isinstance(error, OSError):
        for item in findings:
            item["message"] = f"On the controller: {item['message']}"
            item["remedy"] = CONTROLLER_REMEDIES.get(item["code"], item["remedy"])
    return findings
