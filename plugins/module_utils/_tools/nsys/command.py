# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The command line of nsys profile."""

import math
import re
import signal
from typing import Dict, List, Optional, Tuple

from ..._records.build import Install
from ..._records.finding import Refusal, bad_input, finding
from ..._records.job import Job, new_job
from ..command import CommandBuilder, Plan
from ..layout import label
from ..options import Option, OptionReader, as_words

DEFAULT_TRACE = ["cuda", "nvtx", "osrt"]

_HEADING = re.compile(r"^\t(?:-(\w), )?--([\w-]+)(?:\[([\w|]+)\])?.*$", re.M)
# A starting agent closes one descriptor twice. If it is pre-empted in between, the second close hits the connection
# that it has just accepted. What nsys then prints depends on the moment.
_AGENT_LOST = re.compile(
    r"Connection to (the )?Agent lost|ProtobufComm/Client/ClientProxy|^(End of file|Connection reset by peer)$", re.M
)
_RENAMES = (
    ("gpu-metrics-devices", "gpu-metrics-device"),
    ("gpu-video-devices", "gpu-video-device"),
    ("hotkey-capture", "hotkey-control"),
)
_OURS = dict.fromkeys(("output", "force-overwrite", "stats", "export", "session-new", "show-output", "kill"), True)
_TRACE_NEEDS = {"cuda": "cuda_trace", "nvtx": "nvtx_trace", "osrt": "osrt_trace"}
_EXPECT_NEEDS = {
    **_TRACE_NEEDS,
    "gpu_metrics": "gpu_metrics",
    "soc_metrics": "soc_metrics",
    "cpu_samples": "cpu_sampling",
}

Values = Dict[str, str]


def parse_help(text: str) -> List[Option]:
    headings = list(_HEADING.finditer(text))
    options = []
    for heading, following in zip(headings, [*headings[1:], None]):
        description = " ".join(text[heading.end() : following.start() if following else None].split())
        short, stem, endings = heading.groups()
        for ending in (endings or "").split("|"):
            options.append(Option(stem + ending, short, stem not in ("help", "verbose"), description))
    return options


class NsysCommandBuilder(CommandBuilder):
    program_names = ("nsys",)
    subcommand = ("profile",)
    report_suffixes = (".nsys-rep", ".qdrep", ".qdstrm")

    def plan(self, install: Install, job: Job) -> Plan:
        return plan_with_help(self.ask_help(install, "profile", "--help"), label(install), job)

    def command(self, install: Install, plan: Plan, session: str, output: str) -> List[str]:
        # nsys expands % patterns in the output's name.
        placed = ["--session-new=" + session, "--output=" + output.replace("%", "%%")]
        return [install["executable"], "profile", *plan.options, *placed]

    def stop_command(self, install: Install, session: str) -> Optional[List[str]]:
        return [install["executable"], "stop", "--session=" + session]

    def shutdown_command(self, install: Install, session: str) -> Optional[List[str]]:
        return [install["executable"], "shutdown", "--session=" + session]

    def crashed(self, status: int) -> bool:
        # nsys gives a workload's signal as 128 plus its number.
        return status < 0

    def lost_agent(self, said: str) -> bool:
        return bool(_AGENT_LOST.search(said))

    def ended_workload(self, plan: Plan, status: int) -> bool:
        ranges = [option for option in plan.options if option.startswith("--capture-range=")]
        return status == 128 + signal.SIGTERM and ranges not in ([], ["--capture-range=none"])

    def misses_forks(self, plan: Plan) -> bool:
        return "--trace-fork-before-exec=true" not in plan.options

    def environment(self, install: Install, import_report: bool = True) -> Dict[str, str]:
        # Undocumented. A build that does not know it imports on the board, which is harmless.
        deferred = {} if import_report else {"NSYS_CONFIG_DIRECTIVES": "AutoImport=false"}
        return {**super().environment(install), **deferred}

    def smoke_job(self) -> Optional[Job]:
        job = new_job("smoke", "nsys", ["sleep", "0.01"])
        # NVTX ranges appear even when preloading has failed; an OS call does not.
        job["trace"] = job["expect"] = ["osrt"]
        job["timeout"] = 60
        return job


def plan_with_help(help_text: str, build: str, job: Job) -> Plan:
    reader = OptionReader(build, parse_help(help_text), _RENAMES, _OURS)
    pasted, workload = reader.read(job["command"]) if job["pasted"] else ([], job["command"])
    values = {name: value or "" for name, value in pasted}
    values.update(_job_values(reader, job))
    values.update((name, value or "") for name, value in reader.read_all(job["extra_args"]))
    job = _move_to_job(values, job)

    traced = _checked_trace(reader, values.get("trace", ",".join(DEFAULT_TRACE)))
    values["trace"] = ",".join(traced)
    values.setdefault("sample", "none")
    values.setdefault("cpuctxsw", "none")
    if values["sample"] == "process-tree":
        # Older builds call this cpu, and it is the default of all.
        del values["sample"]
    if "wait" in reader.options:
        values.setdefault("wait", "primary")
    if job["delay"]:
        values["delay"] = str(math.ceil(job["delay"]))
    switches_user = "run-as" in reader.options
    asked = _asked_for(reader, values, traced)
    expect = asked if job["expect"] is None else job["expect"]
    # A blocked osrt trace kills the workload, so it is needed even when not expected.
    needs = {_EXPECT_NEEDS[kind] for kind in expect + ["osrt"] * ("osrt" in traced)}
    options = as_words(list(values.items()))
    return Plan(job, options, workload, traced, expect, sorted(needs), reader.findings, switches_user)


def _job_values(reader: OptionReader, job: Job) -> Values:
    values = {}
    if job["trace"] is not None:
        values["trace"] = ",".join(job["trace"]) or "none"
    if job["gpu_metrics"]:
        values[reader.spelling("gpu-metrics-devices")] = "all"
    if job["soc_metrics"]:
        values[reader.spelling("soc-metrics")] = "true"
    if job["cpu_sampling"] or "cpu_samples" in (job["expect"] or ()):
        values["sample"] = values["cpuctxsw"] = "process-tree"
    return values


def _move_to_job(values: Values, job: Job) -> Job:
    """Take out the options that the runner carries out itself."""
    moved = job.copy()
    moved["run_as"] = values.pop("run-as", "") or job["run_as"]
    moved["delay"] = _seconds(values, "delay") or job["delay"]
    moved["duration"] = _seconds(values, "duration") or job["duration"]
    pairs = [_assignment(text) for text in values.pop("env-var", "").split(",") if text]
    moved["env"] = {**dict(pairs), **job["env"]}
    return moved


def _seconds(values: Values, name: str) -> float:
    text = values.pop(name, "0")
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise bad_input("--{} takes a number of seconds, not {!r}.".format(name, text))
    return float(text)


def _assignment(text: str) -> Tuple[str, str]:
    match = re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", text, re.S)
    if not match:
        raise bad_input("--env-var takes NAME=VALUE pairs.", "Use the job's env, which can hold commas.")
    return match.group(1), match.group(2)


def _checked_trace(reader: OptionReader, text: str) -> List[str]:
    listed = re.findall(r"'([\w-]+)'", reader.options["trace"].description.partition("Select the API")[0])
    spellings = {**{value.lower(): value for value in listed}, **{value: value for value in listed}}
    traced = []
    for typed in filter(None, (part.strip() for part in text.split(","))):
        value = spellings.get(typed) or spellings.get(typed.lower())
        if listed and not value:
            remedy = "This build traces: {}.".format(", ".join(listed))
            raise Refusal(
                finding("option_unsupported", "{} cannot trace {!r}.".format(reader.build, typed), remedy=remedy)
            )
        traced.append(value or typed)
    return traced


def _asked_for(reader: OptionReader, values: Values, traced: List[str]) -> List[str]:
    gpu_devices = [values[name] for name in _RENAMES[0] if name in values]
    asked = {
        "cuda": any(kind == "cuda" or kind.startswith("cuda-") for kind in traced),
        "gpu_metrics": gpu_devices not in ([], ["none"]),
        "soc_metrics": values.get("soc-metrics", "").lower() == "true",
        "cpu_samples": values.get("sample") != "none",
    }
    return [kind for kind, wanted in asked.items() if wanted]
