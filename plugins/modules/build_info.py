#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: build_info
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Say which builds a board profiles with
version_added: 0.2.0
description:
  - For each tool, that is the collection's build, or else the board's own.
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
  - boardlab.nsight._boards.prefix
  - boardlab.nsight._boards.board
  - boardlab.nsight._tasks.later
seealso:
  - module: boardlab.nsight.workstation
"""

EXAMPLES = r"""
- name: Ask for the builds
  boardlab.nsight.build_info:
  register: installed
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
builds:
  description: Each has C(tool), C(version), C(root), C(target_dir) and C(executable).
  returned: always
  type: list
  elements: dict
board:
  description: The facts that M(boardlab.nsight.board_facts) gives.
  returned: when the board answered
  type: dict
"""
