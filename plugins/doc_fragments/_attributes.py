# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What holds for every module whose work is done by an action, unless it or an earlier fragment says otherwise."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
attributes:
  action:
    description: Has an action plugin, which checks the options and does the work from the controller.
    support: full
  async:
    description: Can run with the C(async) keyword.
    support: none
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Reports what it changed in diff mode.
    support: none
notes:
  - A message that names the variable C(nsight_NAME) means the option C(NAME).
  - C(docs/plays.md) describes the return values that the modules share, which are C(ok), C(findings), C(reachable)
    and C(lines).
"""

    BOARD = r"""
attributes:
  connection:
    description: Uses the host's connection and C(become).
    support: full
    details: The board needs Python 3.6 or later, whichever ansible-core runs.
"""

    CONTROLLER = r"""
attributes:
  connection:
    description: Uses the host's connection and C(become).
    support: none
    details: It works on the controller, as the user who runs Ansible.
"""
