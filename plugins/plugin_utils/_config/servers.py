# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of a job whose program does not end by itself: ready, capture and stop_signal."""

from __future__ import annotations

from ...module_utils._records.finding import Finding, bad_input
from ...module_utils._records.job import DEFAULT_READY_TIMEOUT_S, Job, Ready, endless_window, has_windows
from .._command_lines import words
from . import coerce, job_figures

_PROBES = ("port", "log", "command")
# With Linux's numbers, since the controller may be a Mac.
_SIGNALS = {"HUP": 1, "INT": 2, "QUIT": 3, "ABRT": 6, "KILL": 9, "USR1": 10, "USR2": 12, "TERM": 15}
_CUDA_API = "cuda_profiler_api"
_CUDA_SPELLINGS = ("cudaprofilerapi", "cudaprofilerstart")
_MAX_GRACE_S = 3600


def read_ready(value: object, name: str) -> Ready:
    typed = coerce.mapping(value, name)
    coerce.refuse_unknown_keys(typed, [*_PROBES, "timeout"], name)
    given = {key: item for key, item in typed.items() if item is not None}
    ready: Ready = {
        "port": coerce.count(1, 65535)(given["port"], f"{name}.port") if "port" in given else 0,
        "log": job_figures.pattern(given["log"], f"{name}.log") if "log" in given else "",
        "command": coerce.command(given.get("command", []), f"{name}.command"),
        "timeout": coerce.seconds(given.get("timeout", 0), f"{name}.timeout") or DEFAULT_READY_TIMEOUT_S,
    }
    if sum(bool(ready.get(key)) for key in _PROBES) != 1:
        raise bad_input(f"{name} needs one of port, log and command.", "Write it as {port: 8000}, for instance.")
    return ready


def ready_remarks(value: object, name: str) -> list[Finding]:
    return words.command_remarks(value.get("command"), f"{name}.command") if isinstance(value, dict) else []


def read_capture(value: object, name: str) -> dict[str, str]:
    remedy = f"Write {{nvtx: NAME}} or {_CUDA_API}."
    if not isinstance(value, dict):
        if coerce.word(value, name).lower().replace("_", "").replace("-", "") not in _CUDA_SPELLINGS:
            raise bad_input(f"{name} cannot be {value!r}.", remedy)
        return {"nvtx": "", "domain": ""}
    coerce.refuse_unknown_keys(coerce.mapping(value, name), ["nvtx", "domain"], name)
    if value.get("nvtx") in (None, ""):
        raise bad_input(f"{name} names no range.", remedy)
    return {key: coerce.text(value.get(key) or "", f"{name}.{key}") for key in ("nvtx", "domain")}


def read_signal(value: object, name: str) -> int:
    typed = coerce.word(value, name).upper().removeprefix("SIG")
    for known, number in _SIGNALS.items():
        if typed in (known, str(number)):
            return number
    raise bad_input(f"{name} cannot be {value!r}.", f"Use one of: {', '.join(_SIGNALS)}.")


def read_grace(value: object, name: str) -> float:
    seconds = coerce.seconds(value, name)
    if seconds > _MAX_GRACE_S:
        raise bad_input(f"{name} is {seconds:g} s; it may be up to {_MAX_GRACE_S}.")
    return seconds


def refuse_conflicts(job: Job) -> None:
    name = job["job_name"]
    if job["capture"] and (beside := [key for key in ("ready", "load", "delay") if job.get(key)]):
        remedy = "With capture the program itself says when to record. Leave one of the two out."
        raise bad_input(f"The job {name} has capture and {beside[0]}.", remedy)
    # A pasted line may bring its own --duration, which only the board's profiler can tell.
    if has_windows(job) and not (job["load"] or job["duration"] or job["pasted"] or job["extra_args"]):
        raise endless_window(job)
    if not job["load"] and any(figure["source"] == "load" for figure in job["figures"].values()):
        raise bad_input(f"A figure of {name} comes from the load, and the job has none.")
