#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: compare
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Gate a run against a baseline
version_added: 0.2.0
description:
  - Judges each board and job of a run, stores the verdicts in the run, and fails on a regression or a
    broken budget.
  - When it judges the play's own run, hosts of the play that have no part in the run yet are left out. See
    C(docs/gates.md).
attributes:
  check_mode:
    details: It gives the verdicts and writes nothing.
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.controller
  - boardlab.nsight._boards.output
  - boardlab.nsight._boards.only
  - boardlab.nsight._results.candidate
  - boardlab.nsight._results.limit
  - boardlab.nsight._results.compare
  - boardlab.nsight._builds.cache
  - boardlab.nsight._tasks.hosts
  - boardlab.nsight._tasks.once
  - boardlab.nsight._tasks.later
seealso:
  - module: boardlab.nsight.accept
"""

EXAMPLES = r"""
- name: Gate the newest run against the last seven
  boardlab.nsight.compare:
    baseline: last:7
    once: true
  register: gate
"""

RETURN = r"""
verdict:
  description: V(passed), V(inconclusive), V(regressed) or V(failed).
  returned: when a run was judged
  type: str
run_id:
  description: The run that was judged.
  returned: when a run was judged
  type: str
counts:
  description: How many results got each verdict.
  returned: when a run was judged
  type: dict
comparisons:
  description: Each C(host) and C(job) with its C(verdict), C(step), C(checks) and C(change_points), as in C(run.json).
  returned: when a run was judged
  type: list
  elements: dict
"""
