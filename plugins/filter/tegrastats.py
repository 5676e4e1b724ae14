# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The filter tegrastats."""

from __future__ import annotations

DOCUMENTATION = r"""
name: tegrastats
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Parse a tegrastats log
version_added: 0.1.0
description:
  - Gives one sample for each line of C(tegrastats), from the Jetson Nano to Thor. Other lines are skipped.
  - Every sample has every key. What the board does not print is null.
options:
  _input:
    description: The log, as text, as a list of lines, or as the registered result of a command.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Show the peak power
  ansible.builtin.debug:
    msg: "{{ lookup('file', 'tegrastats.log') | boardlab.nsight.tegrastats | map(attribute='total_power_mw') | max }}"
"""

RETURN = r"""
_value:
  description: The samples.
  type: list
  elements: dict
  contains:
    time:
      description: The board's local time, in ISO format. JetPack 4 prints none.
      type: str
    ram_used_mb:
      description: Memory in use.
      type: int
    ram_total_mb:
      description: All memory.
      type: int
    swap_used_mb:
      description: Swap in use.
      type: int
    cpu_percent:
      description: The mean load of the cores that are on.
      type: float
    cpus:
      description: Each core's C(percent) and C(mhz), or null for a core that is off.
      type: list
      elements: dict
    gpu_percent:
      description: The GPU's load. Thor prints none.
      type: int
    gpu_mhz:
      description: The GPU's clock.
      type: int
    emc_percent:
      description: The share of the memory bandwidth in use, at the present memory clock.
      type: int
    emc_mhz:
      description: The memory clock.
      type: int
    engines:
      description:
        - The C(percent) and C(mhz) of DLA, PVA, VIC, the video engines and the like, by the name that the board prints.
        - An engine that is off is null.
      type: dict
      version_added: 0.2.0
    temperatures_c:
      description: Each sensor, by the name that the board prints. Sensors that are off are left out.
      type: dict
    temperature_c:
      description: The hottest sensor, leaving out C(PMIC), which is a constant.
      type: float
    power_mw:
      description: Each rail's present power, by the name that the board prints.
      type: dict
    total_power_mw:
      description: The input rail, or the sum of the rails where the board measures no input.
      type: int
"""

from typing import Any

from ..module_utils._board.tegrastats import parse_log
from ..plugin_utils._ansible.values import text_filter


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"tegrastats": text_filter("tegrastats", parse_log)}
