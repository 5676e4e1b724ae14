#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Identifies a Jetson, DRIVE, Arm or x86 system."""

DOCUMENTATION = r"""
module: board_facts
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Identify a Jetson, DRIVE, Arm or x86 system
version_added: 0.1.0
description:
  - Tells the board's family, chip, release, glibc, CUDA and driver, and which flavour of Nsight it needs.
  - It only reads files, needs no root, and gathers no serial numbers. What the files do not say is V(null).
extends_documentation_fragment:
  - boardlab.nsight._read_only
  - boardlab.nsight._read_only.root
attributes:
  facts:
    description: Returns an C(ansible_facts) dictionary that updates the host's facts.
    support: full
seealso:
  - module: boardlab.nsight.abi_info
  - module: boardlab.nsight.driver_info
"""

EXAMPLES = r"""
- name: Identify the board
  boardlab.nsight.board_facts:

- name: Group the boards by chip
  ansible.builtin.group_by:
    key: "soc_{{ ansible_facts.nsight_board.soc }}"

- name: Identify a root file system before it is flashed
  boardlab.nsight.board_facts:
    root: /srv/Linux_for_Tegra/rootfs
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: always
  type: dict
  contains:
    nsight_board:
      description: The board. Any field can be V(null).
      type: dict
      contains:
        family:
          description: V(jetson), V(drive), V(sbsa) or V(x86). DGX Spark, and IGX with a graphics card, are V(sbsa).
          type: str
        model:
          description: The model, from the device tree or the firmware.
          type: str
          sample: NVIDIA Jetson AGX Orin Developer Kit
        soc:
          description: The Tegra chip.
          type: str
          sample: tegra234
        release:
          description: The release of Jetson Linux (L4T) or DRIVE OS.
          type: str
          sample: 36.4.3
        jetpack:
          description: The JetPack that the L4T release belongs to.
          type: str
          sample: "6.2"
        arch:
          description: The processor's architecture.
          type: str
          sample: aarch64
        glibc:
          description: The version of the C library.
          type: str
          sample: "2.35"
        cuda:
          description: The version of the CUDA toolkit in C(/usr/local).
          type: str
          sample: 12.6.11
        driver:
          description: The version that NVIDIA's kernel module reports. On JetPack 5 that is the L4T release.
          type: str
          sample: 540.4.0
        target_dir:
          description: The target directory of Nsight Systems that the board needs.
          type: str
          sample: target-linux-tegra-armv8
        ncu_target_dir:
          description: The target directory of Nsight Compute that the board needs.
          type: str
          sample: linux-v4l_l4t-t210-a64
        python:
          description: The Python that ran the module; with O(root), the image's C(python3).
          type: str
          sample: 3.10.12
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.checks import answer
from ..module_utils._compat.path_checks import board_facts

OPTIONS = {"root": {"type": "path", "default": "/"}}


def main() -> None:
    module = AnsibleModule(argument_spec=OPTIONS, supports_check_mode=True)
    answer(module, board_facts)


if __name__ == "__main__":
    main()
