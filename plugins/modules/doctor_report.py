#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: doctor_report
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Print and store what doctor found
version_added: 0.2.0
description:
  - Takes what M(boardlab.nsight.doctor_info) found with C(report_later), prints it, and writes C(doctor.json) and
    C(doctor.html).
  - The first host to get here reports for all that are done.
attributes:
  check_mode:
    details: It prints, and writes nothing.
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.controller
  - boardlab.nsight._boards.output
seealso:
  - module: boardlab.nsight.doctor_info
"""

EXAMPLES = r"""
- name: Examine the board
  boardlab.nsight.doctor_info:
    report_later: true

- name: Report
  boardlab.nsight.doctor_report:
"""

RETURN = r"""
ok:
  description: Whether the pages could be written.
  returned: always
  type: bool
"""
