# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Temperatures, clocks and throttling, as the kernel shows them to any user."""

import glob
import os
import re
from typing import Dict, List, Optional

from .._files import read_text
from .._records.board import Clock

SYS = "/sys"

_GPU_DEVICE = re.compile(r"\.(gpu|g[a-z]\d\d[a-z])$|^gpu-gpc-0$")
# Fans and the hot-surface alert are cooling devices too, but slow nothing.
_SLOWING_DEVICE = re.compile(r"cpufreq|devfreq|throttle|balanced")


def is_reading(celsius: float) -> bool:
    """A sensor whose block is powered down says -256."""
    return celsius > -100


def hottest(temperatures: Dict[str, float]) -> Optional[float]:
    # The PMIC has no thermometer: it says 50 or 100 whatever the heat.
    return max((value for name, value in temperatures.items() if not name.upper().startswith("PMIC")), default=None)


def temperatures() -> Dict[str, float]:
    found = {}
    for zone in _matching("class/thermal/thermal_zone*"):
        name, millidegrees = _text(zone, "type"), _integer(zone, "temp")
        if name and millidegrees is not None and is_reading(millidegrees / 1000):
            found[re.sub(r"[-_]therm(al)?$", "", name)] = millidegrees / 1000
    return found


def clock(minimum: int, maximum: int, current: int, per_mhz: int) -> Clock:
    low, high, now = (round(rate / per_mhz) for rate in (minimum, maximum, current))
    return {"min_mhz": low, "max_mhz": high, "current_mhz": now}


def clock_name(device: str) -> str:
    """Each generation has another name for the GPU."""
    return "gpu" if _GPU_DEVICE.search(device) else device


def clocks() -> Dict[str, Clock]:
    found = {}
    for core in _matching("devices/system/cpu/cpu[0-9]*"):
        found[os.path.basename(core)] = _clock_in(core, "cpufreq/scaling_{}_freq", 1000)
    for device in _matching("class/devfreq/*"):
        name = os.path.basename(device)
        found[clock_name(name)] = _clock_in(device, "{}_freq", 1000000)
    return {name: figures for name, figures in found.items() if figures and not is_switched_off(name)}


def is_switched_off(core: str) -> bool:
    return _text(SYS, "devices/system/cpu", core, "online") == "0"


def slowing_devices() -> Dict[str, str]:
    """The folder and the name of each cooling device that works by lowering a clock."""
    names = {device: _text(device, "type") for device in _matching("class/thermal/cooling_device*")}
    return {device: name for device, name in names.items() if _SLOWING_DEVICE.search(name)}


def is_engaged(device: str) -> bool:
    return (_integer(device, "cur_state") or 0) > 0


def over_current_events() -> int:
    """How often the SoC has cut its clocks because of a current spike, since it booted."""
    return sum(_integer(path) or 0 for path in _matching("class/hwmon/hwmon*/oc[0-9]_event_cnt"))


def _clock_in(folder: str, file_pattern: str, per_mhz: int) -> Optional[Clock]:
    minimum, maximum, current = (_integer(folder, file_pattern.format(which)) for which in ("min", "max", "cur"))
    if minimum is None or maximum is None or current is None:
        return None
    return clock(minimum, maximum, current, per_mhz)


def _matching(pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(SYS), pattern)))


def _text(*parts: str) -> str:
    return (read_text(os.path.join(*parts), 256) or "").strip()


def _integer(*parts: str) -> Optional[int]:
    text = _text(*parts)
    return int(text) if re.fullmatch(r"-?[0-9]+", text) else None
