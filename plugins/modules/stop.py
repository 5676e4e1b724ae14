#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: stop
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Stop a board's running jobs
version_added: 0.2.0
description:
  - Stops the jobs of this user and project that run or wait. Their C(after) commands run, and power modes, clocks and
    services are put back. Timers stay.
  - What was captured waits on the board as a failed result, for M(boardlab.nsight.job_results).
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Reports what it changed in diff mode.
    support: none
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.board
  - boardlab.nsight._attributes.no_async
  - boardlab.nsight._boards.prefix
  - boardlab.nsight._boards.board
  - boardlab.nsight._tasks.later
seealso:
  - module: boardlab.nsight.job_results
"""

EXAMPLES = r"""
- name: Stop what runs
  boardlab.nsight.stop:
  become: true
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
stopped:
  description: The jobs that ran or were still to run.
  returned: always
  type: list
  elements: str
"""
