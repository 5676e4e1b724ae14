# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Parses the lines of tegrastats, from the Nano to Thor. Every field is optional."""

import functools
import re
from typing import Dict, List, Optional, Pattern, Tuple

from .._typing import TypedDict
from .sensors import hottest, is_reading

LONGEST_SAMPLE = 4096
INPUT_RAILS = ("VDD_IN", "POM_5V_IN", "VIN")
# On AGX Orin this rail is fed from VIN_SYS_5V0, so a sum would count it twice.
_NESTED_RAIL = "VDDQ_VDD2_1V8AO"

# A pattern that starts with plain text is found several times as fast, which counts in a log of a million lines.
_TIMESTAMP = re.compile(r"(\d\d)-(\d\d)-(\d{4}) (\d\d:\d\d:\d\d)")
_TEMPERATURE = re.compile(r" ([A-Za-z][\w-]*)@(-?\d{1,4}(?:\.\d{1,9})?)C")
_RAIL = re.compile(r" ([A-Za-z]\w*) (\d{1,9})(?:mW(?:/\d+mW){0,2}|(?:/\d+){1,2})(?!\S)")
# Such as NVENC 79%@166, VIC_FREQ 729, NVDEC0_FREQ @314, PVA0_FREQ [0%,5%]@115 and NVDLA0 off.
_ENGINE = re.compile(
    r" ((?:NVDLA|DLA|PVA|VIC|NVENC|MSENC|NVDEC|NVJPG|OFA|APE)\d?)(?:_FREQ)? "
    r"(?:(off|OFF)|(?:\[?(\d{1,3})%[\d%,]*\]?)?@?\[?(\d{1,9})?[\d,]*\]?)(?!\S)"
)
_CORES = re.compile(r"CPU(?<!\wCPU) \[([^\]]*)\]")
_CORE = re.compile(r"(\d{1,3})%(?:@(\d{1,9}))?")
_RAM, _SWAP = (re.compile(r"{0}(?<!\w{0}) (\d{{1,9}})/(\d{{1,9}})MB".format(name)) for name in ("RAM", "SWAP"))
# Load and clock, from 63%@621, 63%@[621,621], 63% or @[314,314].
_GPU, _EMC = (
    re.compile(name + r"(?<!\w" + name + r")(?:_FREQ)? (?:(\d{1,3})%)?(?:@\[?(\d{1,9}))?") for name in ("GR3D", "EMC")
)


class Load(TypedDict):
    percent: Optional[int]
    mhz: Optional[int]


class Sample(TypedDict):
    time: Optional[str]
    ram_used_mb: int
    ram_total_mb: Optional[int]
    swap_used_mb: Optional[int]
    cpu_percent: Optional[float]
    # None for a core or an engine that is off.
    cpus: Optional[List[Optional[Load]]]
    engines: Optional[Dict[str, Optional[Load]]]
    gpu_percent: Optional[int]
    gpu_mhz: Optional[int]
    emc_percent: Optional[int]
    emc_mhz: Optional[int]
    temperatures_c: Optional[Dict[str, float]]
    temperature_c: Optional[float]
    power_mw: Optional[Dict[str, int]]
    total_power_mw: Optional[int]


def parse_log(text: str) -> List[Sample]:
    return [sample for sample in map(parse_line, text.splitlines()) if sample]


def parse_line(line: str) -> Optional[Sample]:
    """One sample, or None for a line that is not one."""
    line = " " + " ".join(line[:LONGEST_SAMPLE].split())
    ram_used, ram_total = _pair(_RAM, line)
    if ram_used is None:
        return None
    stamp = _TIMESTAMP.search(line)
    cores = _cores(line)
    loads = [core["percent"] or 0 for core in cores if core]
    gpu_percent, gpu_mhz = _pair(_GPU, line)
    emc_percent, emc_mhz = _pair(_EMC, line)
    temperatures = {name: float(value) for name, value in _TEMPERATURE.findall(line) if is_reading(float(value))}
    rails = {name: int(value) for name, value in _RAIL.findall(line) if name != "NC"}
    return {
        "time": "{2}-{0}-{1}T{3}".format(*stamp.groups()) if stamp else None,
        "ram_used_mb": ram_used,
        "ram_total_mb": ram_total,
        "swap_used_mb": _pair(_SWAP, line)[0],
        "cpu_percent": round(sum(loads) / len(loads), 1) if loads else None,
        "cpus": cores or None,
        "gpu_percent": gpu_percent,
        "gpu_mhz": gpu_mhz,
        "emc_percent": emc_percent,
        "emc_mhz": emc_mhz,
        "engines": _other_engines(line) or None,
        "temperatures_c": temperatures or None,
        "temperature_c": hottest(temperatures),
        "power_mw": rails or None,
        "total_power_mw": _total_power(rails),
    }


def _whole(digits: Optional[str]) -> Optional[int]:
    return int(digits) if digits else None


def _pair(pattern: Pattern[str], line: str) -> Tuple[Optional[int], Optional[int]]:
    match = pattern.search(line)
    return (_whole(match.group(1)), _whole(match.group(2))) if match else (None, None)


def _other_engines(line: str) -> Dict[str, Optional[Load]]:
    return {
        name: None if off else {"percent": _whole(percent), "mhz": _whole(mhz)}
        for name, off, percent, mhz in _ENGINE.findall(line)
    }


def _cores(line: str) -> List[Optional[Load]]:
    listed = _CORES.search(line)
    cores = map(_core, listed.group(1).split(",")) if listed else ()
    return [{"percent": core[0], "mhz": core[1]} if core else None for core in cores]


@functools.lru_cache(maxsize=4096)
def _core(text: str) -> Optional[Tuple[int, Optional[int]]]:
    match = _CORE.match(text)
    return (int(match.group(1)), _whole(match.group(2))) if match else None


def _total_power(rails: Dict[str, int]) -> Optional[int]:
    for name in INPUT_RAILS:
        if name in rails:
            return rails[name]
    return sum(value for name, value in rails.items() if name != _NESTED_RAIL) if rails else None
