# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Parses the lines of tegrastats, from the Nano to Thor. Every field is optional."""

import re
from typing import Dict, List, Optional, Tuple

from .._typing import Json
from .sensors import hottest, is_reading

_LONGEST_LINE = 4096
INPUT_RAILS = ("VDD_IN", "POM_5V_IN", "VIN")
# On AGX Orin this rail is fed from VIN_SYS_5V0, so a sum would count it twice.
_NESTED_RAIL = "VDDQ_VDD2_1V8AO"

_TIMESTAMP = re.compile(r"(\d\d)-(\d\d)-(\d{4}) (\d\d:\d\d:\d\d)")
_TEMPERATURE = re.compile(r"(?<!\S)([A-Za-z][\w-]*)@(-?\d{1,4}(?:\.\d{1,9})?)C")
_RAIL = re.compile(r"(?<!\S)([A-Za-z]\w*) (\d{1,9})(?:mW(?:/\d+mW){0,2}|(?:/\d+){1,2})(?!\S)")
# Such as NVENC 79%@166, VIC_FREQ 729, NVDEC0_FREQ @314, PVA0_FREQ [0%,5%]@115 and NVDLA0 off.
_ENGINE = re.compile(
    r"(?<!\S)((?:NVDLA|DLA|PVA|VIC|NVENC|MSENC|NVDEC|NVJPG|OFA|APE)\d?)(?:_FREQ)? "
    r"(?:(off|OFF)|(?:\[?(\d{1,3})%[\d%,]*\]?)?@?\[?(\d{1,9})?[\d,]*\]?)(?!\S)"
)
_CORES = re.compile(r"\bCPU \[([^\]]*)\]")


def parse_log(text: str) -> List[Json]:
    return [sample for sample in map(parse_line, text.splitlines()) if sample]


def parse_line(line: str) -> Optional[Json]:
    """One sample, or None for a line that is not one."""
    line = line[:_LONGEST_LINE]
    ram_used, ram_total = _memory("RAM", line)
    if ram_used is None:
        return None
    stamp = _TIMESTAMP.search(line)
    cores = _cores(line)
    loads = [core["percent"] for core in cores if core]
    gpu_percent, gpu_mhz = _engine("GR3D", line)
    emc_percent, emc_mhz = _engine("EMC", line)
    temperatures = {name: float(value) for name, value in _TEMPERATURE.findall(line) if is_reading(float(value))}
    rails = {name: int(value) for name, value in _RAIL.findall(line) if name != "NC"}
    return {
        "time": stamp.expand(r"\3-\1-\2T\4") if stamp else None,
        "ram_used_mb": ram_used,
        "ram_total_mb": ram_total,
        "swap_used_mb": _memory("SWAP", line)[0],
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


def _memory(name: str, line: str) -> Tuple[Optional[int], Optional[int]]:
    match = re.search(r"\b" + name + r" (\d{1,9})/(\d{1,9})MB", line)
    return (int(match.group(1)), int(match.group(2))) if match else (None, None)


def _engine(name: str, line: str) -> Tuple[Optional[int], Optional[int]]:
    """Load and clock, from 63%@621, 63%@[621,621], 63% or @[314,314]."""
    match = re.search(r"\b" + name + r"(?:_FREQ)? (?:(\d{1,3})%)?(?:@\[?(\d{1,9}))?", line)
    return (_whole(match.group(1)), _whole(match.group(2))) if match else (None, None)


def _other_engines(line: str) -> Dict[str, Optional[Json]]:
    """Each one's load and clock, or None for one that is off."""
    return {
        name: None if off else {"percent": _whole(percent), "mhz": _whole(mhz)}
        for name, off, percent, mhz in _ENGINE.findall(line)
    }


def _cores(line: str) -> List[Optional[Json]]:
    """Each core's load and clock, or None for one that is off."""
    listed = _CORES.search(line)
    matches = [re.match(r"(\d{1,3})%(?:@(\d{1,9}))?", core) for core in listed.group(1).split(",")] if listed else []
    return [{"percent": int(match.group(1)), "mhz": _whole(match.group(2))} if match else None for match in matches]


def _total_power(rails: Dict[str, int]) -> Optional[int]:
    for name in INPUT_RAILS:
        if name in rails:
            return rails[name]
    return sum(value for name, value in rails.items() if name != _NESTED_RAIL) if rails else None
