# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible imports an action in its main process before it starts the task, which is the only chance to act there."""

from .closed_output import outlive_closed_output

outlive_closed_output()
