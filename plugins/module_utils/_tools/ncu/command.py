# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The command line of ncu."""

import re
from typing import List, Optional, Tuple

from ..._records.build import Install
from ..._records.finding import Finding, bad_input, finding
from ..._records.job import Job
from ..command import CommandBuilder, Plan
from ..layout import label
from ..options import Given, Option, OptionReader, as_words

_HEADING = re.compile(r"^  (?:-(\w) \[ --([\w-]+) \]|--([\w-]+))( arg)?", re.M)
_RENAMES = (
    ("kernel-name", "kernel-regex"),
    ("kernel-name-base", "kernel-regex-base"),
    ("print-units", "units"),
    ("print-fp", "fp"),
    ("print-summary", "summary"),
    ("print-kernel-base", "kernel-base"),
)
_OURS = {"export": True, "force-overwrite": False, "log-file": True, "csv": False, "open-in-ui": False}


def parse_help(text: str) -> List[Option]:
    return [
        Option(named or alone, short or None, bool(value), "") for short, named, alone, value in _HEADING.findall(text)
    ]


class NcuCommandBuilder(CommandBuilder):
    program_names = ("ncu", "nv-nsight-cu-cli")
    report_suffixes = (".ncu-rep", ".ncu-repz")
    start_check = ("--version",)

    def plan(self, install: Install, job: Job) -> Plan:
        return plan_with_help(self.ask_help(install, "--help"), label(install), job)

    def command(self, install: Install, plan: Plan, session: str, output: str) -> List[str]:
        # ncu expands % patterns in the report's name.
        return [install["executable"], *plan.options, "--export=" + output.replace("%", "%%")]


def plan_with_help(help_text: str, build: str, job: Job) -> Plan:
    reader = OptionReader(build, parse_help(help_text), _RENAMES, _OURS)
    pasted, workload = reader.read(_with_regex(reader, job["command"])) if job["pasted"] else ([], job["command"])
    typed = pasted + reader.read_all(_with_regex(reader, job["extra_args"]))
    findings: List[Finding] = []
    given: Given = [_without_metrics_all(name, value, findings) for name, value in typed]
    names = {name for name, _ in given}
    if "import" in names:
        raise bad_input(
            "ncu --import reads a report and profiles nothing.", "Give the report to boardlab.nsight.inspect."
        )
    # Before 2023.3, ncu profiles only the first process unless told.
    if "target-processes" in reader.options and "target-processes" not in names:
        given.append(("target-processes", "all"))
    expect = ["kernels"] if job["expect"] is None else job["expect"]
    return Plan(job, as_words(given), workload, ["kernels"], expect, ["kernel_counters"], reader.findings + findings)


def _with_regex(reader: OptionReader, words: List[str]) -> List[str]:
    """--kernel-name, which replaced --kernel-regex, takes a plain name unless the value says regex:."""
    if "kernel-regex" in reader.options:
        return words
    return [
        "regex:" + word if before == "--kernel-regex" else re.sub(r"^--kernel-regex=", r"\g<0>regex:", word)
        for before, word in zip(["", *words], words)
    ]


def _without_metrics_all(name: str, value: Optional[str], findings: List[Finding]) -> Tuple[str, Optional[str]]:
    if (name, value) != ("metrics", "all"):
        return name, value
    message = "--metrics all is nvprof's spelling, and not ncu's; --set full was used."
    findings.append(finding("option_changed", message, severity="warning", remedy="Write --set full."))
    return "set", "full"
