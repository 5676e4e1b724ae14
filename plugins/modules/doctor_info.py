#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: doctor_info
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Say what a board can and cannot profile, and why
version_added: 0.2.0
description:
  - Finds every Nsight on the board, and checks it against the libraries, the driver and the user's privileges. It
    also checks the disks, the clock and the timers.
  - The task does not fail for what it finds. See C(docs/doctor.md).
  - Of the options about builds, only the target directories matter.
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Reports what it changed in diff mode.
    support: N/A
    details: The module changes nothing.
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.board
  - boardlab.nsight._attributes.no_async
  - boardlab.nsight._tasks.checked
  - boardlab.nsight._builds.tool
  - boardlab.nsight._boards.viewer
  - boardlab.nsight._boards.prefix
  - boardlab.nsight._boards.board
  - boardlab.nsight._tasks.name
  - boardlab.nsight._tasks.later
  - boardlab.nsight._builds.build
  - boardlab.nsight._builds.cache
seealso:
  - module: boardlab.nsight.doctor_report
"""

EXAMPLES = r"""
- name: Examine the board
  boardlab.nsight.doctor_info:
  register: health

- name: Insist on CUDA tracing
  ansible.builtin.assert:
    that: health.examined.capabilities.cuda_trace == 'yes'
"""

RETURN = r"""
ok:
  description: Whether no finding is an error.
  returned: always
  type: bool
findings:
  description: What is wrong, each as C({code, severity, blocks, message, evidence, remedy}). See C(docs/findings.md).
  returned: always
  type: list
  elements: dict
reachable:
  description: False if the connection to the board failed.
  returned: always
  type: bool
lines:
  description: What was done, as it is printed.
  returned: always
  type: list
  elements: str
examined:
  description: The board's C(board), C(tools), C(capabilities), C(timers) and C(spool), as in C(doctor.json).
  returned: when the board answered
  type: dict
"""
