# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What holds for every module whose work is done by an action."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  action:
    description: Has an action plugin, which checks the options and does the work from the controller.
    support: full
notes:
  - A message that names the variable C(nsight_NAME) means the option C(NAME).
"""

    BOARD = r"""
options: {}
attributes:
  connection:
    description: Uses the host's connection and C(become).
    support: full
    details: The board needs Python 3.6 or later, whichever ansible-core runs.
"""

    CONTROLLER = r"""
options: {}
attributes:
  connection:
    description: Uses the host's connection and C(become).
    support: none
    details: It works on the controller, as the user who runs Ansible.
"""

    NO_ASYNC = r"""
options: {}
attributes:
  async:
    description: Can run with the C(async) keyword.
    support: none
"""
