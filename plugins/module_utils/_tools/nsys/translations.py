# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that a build's help lists, and those that other versions of nsys have, turned into these."""

import re
from typing import Dict, List, Optional

from ..._records.finding import bad_input
from ..options import Dialect, Flag, Given, OptionReader, as_words

Values = Dict[str, Optional[str]]

GPU_DEVICES = ("gpu-metrics-devices", "gpu-metrics-device")
# 2020.4 has an option for each threshold. Later builds take them in --cudabacktrace, as KIND:NANOSECONDS.
_THRESHOLDS = {
    "cudabacktrace-threshold": ("kernel", "memory", "sync", "other"),
    "cudakernelbacktrace-threshold": ("kernel",),
    "cudaAPIbacktrace-threshold": ("memory", "sync", "other"),
}
_EVENT_RATES = ("event-sampling-frequency", "event-sampling-interval")
_VALUE_RENAMES = {"sample": ("process-tree", "cpu"), "accelerator-trace": ("tegra-accelerators", "nvmedia")}

DIALECT = Dialect(
    renames=(
        GPU_DEVICES,
        ("gpu-video-devices", "gpu-video-device"),
        ("python-functions-trace", "python-nvtx-annotations"),
    ),
    ours=dict.fromkeys(("output", "force-overwrite", "stats", "export", "session-new", "show-output"), True),
    translated=(
        "stop-on-range-end",
        "capture-range-end",
        "hotkey-control",
        "debug-markers",
        *_THRESHOLDS,
        *_EVENT_RATES,
    ),
    editions=(
        (
            r"soc-metrics.*|accelerator-trace|process-scope|sampling-trigger|cpu-cluster-events|vsync|xhv-.*",
            "Only Tegra builds have it.",
        ),
        (r"clock-frequency-changes", "Only Arm builds have it."),
        (r"sampling-frequency", "On Linux, only Tegra builds have it. The others take --sampling-period."),
    ),
)
_HEADING = re.compile(r"^\t(?:\(\w+\) )?(?:-(\w), )?--([\w-]+)(?:\[([\w|]+)\])?.*$", re.M)


def translate(reader: OptionReader, given: Given) -> Given:
    """An option that no translation touches keeps its place and its repeats."""
    before: Values = dict(given)
    after = dict(before)
    for translation in (_range_end, _cuda_backtraces, _event_rate, _hotkey, _debug_markers, _renamed_values):
        translation(reader, after)
    for name in after:
        if name not in reader.options:
            raise reader.lacks(name)
    gone = [item for item in before.items() if item not in after.items()]
    new = [item for item in after.items() if item not in before.items()]
    if gone:
        instead = " ".join(as_words(new)) or "its default"
        reader.note("{} takes {} in place of {}.".format(reader.build, instead, " ".join(as_words(gone))))
    return [item for item in given if item[0] not in dict(gone)] + new


def _foreign(reader: OptionReader, values: Values, name: str) -> Optional[str]:
    """Take out the value of an option that this build lacks."""
    return (values.pop(name) or "").lower() if name in values and name not in reader.options else None


def _range_end(reader: OptionReader, values: Values) -> None:
    stops = _foreign(reader, values, "stop-on-range-end")
    if stops is not None:
        values["capture-range-end"] = "none" if stops == "false" else "stop-shutdown"
    end = values.get("capture-range-end")
    if end in ("none", "stop", "stop-shutdown") and _foreign(reader, values, "capture-range-end"):
        values["stop-on-range-end"] = "false" if end == "none" else "true"
        if end == "stop":
            values["kill"] = "none"


def _cuda_backtraces(reader: OptionReader, values: Values) -> None:
    typed = (values.get("cudabacktrace") or "").lower()
    if "cudabacktrace-threshold" in reader.options:
        _split_backtraces(values, typed)
        return
    kinds: Dict[str, str] = {}
    for name, covered in _THRESHOLDS.items():
        threshold = _foreign(reader, values, name)
        kinds.update(dict.fromkeys(covered, threshold) if threshold else {})
    if typed == "false":
        values["cudabacktrace"] = "none"
    elif typed in ("true", "all"):
        # The old default differs from the new one, which is 80 microseconds.
        thresholds = [kinds.get(kind, "1000") for kind in _THRESHOLDS["cudabacktrace-threshold"]]
        each = ",".join(map(":".join, zip(_THRESHOLDS["cudabacktrace-threshold"], thresholds)))
        if typed == "true" or kinds:
            values["cudabacktrace"] = "all:" + thresholds[0] if len(set(thresholds)) == 1 else each


def _split_backtraces(values: Values, typed: str) -> None:
    kind, _, threshold = typed.partition(":")
    if kind == "none":
        values["cudabacktrace"] = "false"
    elif kind == "all":
        values.update({"cudabacktrace": "true", "cudabacktrace-threshold": threshold or "80000"})


def _event_rate(reader: OptionReader, values: Values) -> None:
    """One is in hertz and the other in milliseconds."""
    for name, other in (_EVENT_RATES, _EVENT_RATES[::-1]):
        rate = _foreign(reader, values, name) if other in reader.options else None
        if rate is not None:
            if not re.fullmatch(r"0*[1-9][0-9]*", rate):
                raise bad_input("--{} takes a whole number above 0, not {!r}.".format(name, rate))
            values[other] = str(max(1, round(1000 / int(rate))))


def _hotkey(reader: OptionReader, values: Values) -> None:
    if _foreign(reader, values, "hotkey-control") == "true":
        values["capture-range"] = "hotkey"


def _debug_markers(reader: OptionReader, values: Values) -> None:
    if _foreign(reader, values, "debug-markers") == "true":
        traced = values.get("trace") or "cuda,nvtx,osrt,opengl"
        values["trace"] = re.sub(r"\b(opengl|vulkan)(?=,|$)", r"\1-annotations", traced)


def _renamed_values(reader: OptionReader, values: Values) -> None:
    for name, group in _VALUE_RENAMES.items():
        listed = listed_values(reader.options[name]) if name in reader.options else []
        if values.get(name) in group and values[name] not in listed:
            values[name] = next((value for value in group if value in listed), values[name])


def parse_help(text: str) -> List[Flag]:
    headings = list(_HEADING.finditer(text))
    options = []
    for heading, following in zip(headings, [*headings[1:], None]):
        description = " ".join(text[heading.end() : following.start() if following else None].split())
        short, stem, endings = heading.groups()
        for ending in (endings or "").split("|") if "switch is no longer supported" not in description else ():
            options.append(Flag(stem + ending, short, stem not in ("help", "verbose"), description))
    return options


def listed_values(option: Flag) -> List[str]:
    """Those that the help's first sentence names. It may name none."""
    return re.findall(r"'([\w-]+)'", option.description.partition(". ")[0])
