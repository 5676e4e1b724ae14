# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints doctor's table and findings, and stores them."""

from __future__ import annotations

from ..plugin_utils._ansible.batches import EXAMINED
from ..plugin_utils._ansible.task import Task
from ..plugin_utils._config.boards import OutputSettings
from ..plugin_utils._pages.publishing import publish_doctor
from ..plugin_utils._pages.terminal.boards import say_examined
from ..plugin_utils._terminal import shown


class ActionModule(Task):
    groups = (OutputSettings,)
    fails_on_findings = False

    def work(self) -> None:
        with EXAMINED.taking(self) as examined:
            if visible := {left.board: left.result for left in examined if not left.hidden}:
                say_examined(self.terminal, visible)
            if examined and not self.check_mode:
                results = {left.board: left.result for left in examined}
                page = publish_doctor(OutputSettings(self.given).results_dir, results)
                self.terminal.say_lines(["", f"Report: {shown(page)}"])

    def close(self) -> None:
        """A failure of its own is in the result, which Ansible prints."""
