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
extends_documentation_fragment:
  - boardlab.nsight._read_only
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.controller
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

RETURN = ""
