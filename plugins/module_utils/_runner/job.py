# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the controller asks of the runner. Timers keep these on the board, so fields are only ever added."""

from typing import Dict, List, Optional

from .._tools.install import Install
from .._typing import Json, TypedDict

DEFAULT_TIMEOUT_S = 600


class Upload(TypedDict):
    # Relative to the working folder.
    path: str
    # Empty for a folder.
    sha256: str
    size: int
    mode: int


class Container(TypedDict):
    image: str
    args: List[str]
    engine: str


class Job(TypedDict):
    """One point of a job's matrix, with every option filled in."""

    name: str
    job_name: str
    matrix: Dict[str, str]
    tool: str
    command: List[str]
    # The command starts with the profiler's own options.
    pasted: bool
    extra_args: List[str]
    trace: Optional[List[str]]
    expect: Optional[List[str]]
    gpu_metrics: bool
    soc_metrics: bool
    cpu_sampling: bool
    keep_export: bool
    upload: List[Upload]
    artifacts: List[str]
    cwd: str
    run_as: str
    env: Dict[str, str]
    before: List[str]
    after: List[str]
    container: Optional[Container]
    service: str
    delay: float
    duration: float
    # Zero for the default.
    timeout: float
    repeat: int
    power_mode: str
    lock_clocks: bool
    cool_down: float
    gate: List[Json]
    schedule: str


class Policy(TypedDict):
    labels: Dict[str, str]
    wait_s: float
    min_free_mb: int
    spool_max_mb: int
    process_on_board: bool
    viewer_version: str


class Order(TypedDict):
    """Jobs to run in one go, and the builds that they use."""

    jobs: List[Job]
    policy: Policy
    installs: Dict[str, Install]
    search_path: str
    trigger: str
    # A profile run has an id. A timer's run has the time it was due, from which the controller makes one.
    run_id: Optional[str]
    due: Optional[str]


def plain_job(name: str, tool: str, command: List[str]) -> Job:
    """A job with every option at its default."""
    return {
        "name": name,
        "job_name": name,
        "matrix": {},
        "tool": tool,
        "command": command,
        "pasted": False,
        "extra_args": [],
        "trace": None,
        "expect": None,
        "gpu_metrics": False,
        "soc_metrics": False,
        "cpu_sampling": False,
        "keep_export": False,
        "upload": [],
        "artifacts": [],
        "cwd": "",
        "run_as": "",
        "env": {},
        "before": [],
        "after": [],
        "container": None,
        "service": "",
        "delay": 0,
        "duration": 0,
        "timeout": 0,
        "repeat": 1,
        "power_mode": "",
        "lock_clocks": False,
        "cool_down": 0,
        "gate": [],
        "schedule": "",
    }


def time_limit(job: Job) -> float:
    """Seconds from the workload's start until it is stopped, as planned or not."""
    return job["delay"] + job["duration"] if job["duration"] else job["timeout"] or DEFAULT_TIMEOUT_S
