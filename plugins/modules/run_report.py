#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: run_report
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Record the results that the hosts have fetched
version_added: 0.2.0
description:
  - Takes what M(boardlab.nsight.job) and M(boardlab.nsight.job_results) fetched with C(report_later), writes the
    runs' pages and prints the results.
  - The first host to get here reports for all that are done, so a fleet's pages are written once. It sets the
    statistic C(nsight_summary).
attributes:
  check_mode:
    details: It prints, and writes nothing.
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.controller
seealso:
  - module: boardlab.nsight.assert_ok
"""

EXAMPLES = r"""
- name: Fetch what waits
  boardlab.nsight.job_results:
    report_later: true
  register: fetched

- name: Report
  boardlab.nsight.run_report:
"""

RETURN = r"""
ok:
  description: Whether the pages could be written.
  returned: always
  type: bool
"""
