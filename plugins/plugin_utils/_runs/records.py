# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What run.json holds. history.json copies the part of it that later runs need."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._records.finding import Finding
from .comparison import Comparison, Verdict
from .result import Pair


class Headline(TypedDict):
    label: str
    unit: str
    # The median over the good repeats.
    value: float


class _Judged(TypedDict, total=False):
    # The history adds these, where compare judged the figure.
    verdict: Verdict | None
    change_percent: float | None


class TrackedFigure(Headline, _Judged):
    # By which later runs know it: its label, or a stand-in for a label that is masked.
    key: str
    higher_is_better: bool
    # Whether change points are looked for in it, and whether it is one of the job's own.
    gated: bool
    own: bool


class Description(TypedDict):
    """A result's figures, and how they were measured."""

    # The version of the analysis whose meanings the figures have.
    analysis: int
    headline: Headline | None
    figures: list[TrackedFigure]
    # Each is empty where it was not recorded.
    conditions: str
    method: str
    # The codes of the findings that leave its figures in doubt.
    flaws: list[str]


class Digest(Description):
    """Of one board and job in a run."""

    host: str
    job: str
    job_name: str
    status: str
    verdict: Verdict | None
    good_repeats: int
    experiment: bool
    raw_reports: bool
    unfinished: bool


class Order(TypedDict):
    """The last that a play asked of one board and job."""

    host: str
    job: str
    job_name: str
    repeats: int
    # Empty until the board has taken it.
    batch: str


class Dates(TypedDict):
    """What orders runs, and chooses the latest."""

    run_id: str
    started: str
    # When a play last joined it, and when it last gained results.
    joined: str
    written: str
    experiment: bool


class BoardRecord(TypedDict):
    findings: list[Finding]


class OpenRecord(Dates):
    """The part that its results cannot tell again. `Run` says what each field means."""

    labels: dict[str, str]
    host_labels: dict[str, dict[str, str]]
    orders: list[Order]
    doubted: list[Pair]
    hosts: dict[str, BoardRecord]
    comparisons: list[Comparison]


class Record(OpenRecord):
    unfinished: bool
    status: str
    verdict: Verdict | None
    # None until the run is first recorded.
    results: list[Digest] | None
