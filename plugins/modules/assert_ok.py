#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: assert_ok
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Fail a host whose earlier tasks did not go well
version_added: 0.2.0
description:
  - Ends a series of tasks that had C(report_later). The host fails, or counts as unreachable if its board could not
    be reached.
  - In the playbooks setup, profile and collect, the failure waits if the playbook compare follows in the same command.
    That one then fails.
  - It names only the findings' codes, since a report has explained them.
extends_documentation_fragment:
  - boardlab.nsight._read_only
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.controller
  - boardlab.nsight._tasks.earlier
seealso:
  - module: boardlab.nsight.report
"""

EXAMPLES = r"""
- name: Fail the boards that failed
  boardlab.nsight.assert_ok:
    results: "{{ fetched }}"
"""

RETURN = r"""
msg:
  description: The codes of the errors.
  returned: failure
  type: str
  sample: Failed with workload_failed.
"""
