# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records the results that the hosts have fetched, and prints the closing lines."""

from __future__ import annotations

from ..plugin_utils._ansible.batches import FETCHED
from ..plugin_utils._ansible.fetch_report import report_fetched
from ..plugin_utils._ansible.task import Task


class ActionModule(Task):
    def work(self) -> None:
        self.terminal.shows_errors = True
        with FETCHED.taking(self) as fetched:
            report_fetched(self, fetched)

    def close(self) -> None:
        """A failure of its own is in the result, which Ansible prints."""
