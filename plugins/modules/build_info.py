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
extends_documentation_fragment:
  - boardlab.nsight._read_only
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.board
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
