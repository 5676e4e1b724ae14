#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documents the action of the same name."""

DOCUMENTATION = r"""
module: job_results
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Wait for a board's jobs and fetch their results
version_added: 0.2.0
description:
  - With O(started), it waits for those jobs. Without, it fetches all that waits on the board, and says which
    scheduled runs did not happen.
  - A result is deleted from the board only when its checksums have been verified on the controller.
  - The options about builds matter only when a report must be read on the controller.
attributes:
  check_mode:
    description: Can run in check mode.
    support: partial
    details: It counts the results that wait.
  diff_mode:
    description: Reports what it changed in diff mode.
    support: none
extends_documentation_fragment:
  - boardlab.nsight._attributes
  - boardlab.nsight._attributes.board
  - boardlab.nsight._attributes.no_async
  - boardlab.nsight._tasks.started
  - boardlab.nsight._tasks.timer
  - boardlab.nsight._jobs.wait
  - boardlab.nsight._boards.output
  - boardlab.nsight._results.cleaning
  - boardlab.nsight._results.retention
  - boardlab.nsight._boards.prefix
  - boardlab.nsight._boards.board
  - boardlab.nsight._tasks.name
  - boardlab.nsight._tasks.later
  - boardlab.nsight._builds.build
  - boardlab.nsight._builds.cache
seealso:
  - module: boardlab.nsight.job
  - module: boardlab.nsight.run_report
"""

EXAMPLES = r"""
- name: Start a job
  boardlab.nsight.job:
    command: ./server
    cwd: ~/app
    duration: 30
    wait: false
  register: started

- name: Wait for it
  boardlab.nsight.job_results:
    started: "{{ started }}"
  register: profiled

- name: Fetch what the timers left
  boardlab.nsight.job_results:
"""

RETURN = r"""
ok:
  description: Whether the board and every job went well.
  returned: always
  type: bool
findings:
  description: What is wrong with the board or the task, apart from its jobs. See C(docs/findings.md).
  returned: always
  type: list
  elements: dict
reachable:
  description: False if the connection to the board failed.
  returned: always
  type: bool
jobs:
  description: One entry for each repeat that was fetched.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The job's name, with the values of its matrix.
      type: str
    run_id:
      description: The run that holds it.
      type: str
    repeat:
      description: Its number in the run, from 1.
      type: int
    status:
      description: V(ok) or V(failed).
      type: str
    folder:
      description: The result's folder on the controller.
      type: str
    report:
      description: The raw report in that folder, or V(null).
      type: str
    figures:
      description: Its figures, by the labels that C(compare) prints. Times are in ns, power in mW and energy in J.
      type: dict
      sample: {range infer (median): 10150000, wall time: 420000000}
    findings:
      description: What is wrong with this repeat.
      type: list
      elements: dict
run_id:
  description: The play's run. It is empty where no job was started.
  returned: always
  type: str
"""
