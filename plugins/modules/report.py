#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: report
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Print what a board's earlier tasks did
version_added: 0.2.0
description:
  - Prints the lines and findings of tasks that had C(report_later), each finding once. It returns their results
    joined into one, with all their return values.
  - It does not fail for them. M(boardlab.nsight.assert_ok) does.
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
  - boardlab.nsight._attributes.controller
  - boardlab.nsight._attributes.no_async
  - boardlab.nsight._tasks.earlier
  - boardlab.nsight._tasks.name
seealso:
  - module: boardlab.nsight.assert_ok
"""

EXAMPLES = r"""
- name: Install the builds
  boardlab.nsight.build:
    report_later: true
  register: built

- name: Report
  boardlab.nsight.report:
    results: "{{ built }}"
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
"""
