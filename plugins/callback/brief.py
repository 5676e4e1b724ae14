# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible's usual output without the lines about what went well."""

from __future__ import annotations

from typing import Any

from ansible.plugins.callback.default import CallbackModule as Default

from ..plugin_utils._ansible.insides import note_play, task_of

DOCUMENTATION = r"""
name: brief
type: stdout
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Print only what the collection says, and what fails
version_added: 0.2.0
description:
  - Leaves out the banners of plays and tasks, the lines for tasks that went well, and the recap.
    With C(-v) it prints all that the default callback does.
  - It suits the collection's playbooks, which print their own results. It would hide those of a C(debug) task.
extends_documentation_fragment:
  - default_callback
  - result_format_callback
requirements:
  - Set it as C(stdout_callback), as C(examples/edit-loop/ansible.cfg) does.
"""


class CallbackModule(Default):  # type: ignore[misc]
    CALLBACK_NAME = "boardlab.nsight.brief"

    def set_options(self, *args: Any, **kwargs: Any) -> None:
        super().set_options(*args, **kwargs)
        if not self._display.verbosity:
            # A task's banner then waits until there is something to print under it.
            self.set_option("display_ok_hosts", False)
            self.set_option("display_skipped_hosts", False)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        note_play(self, play)
        if self._display.verbosity:
            super().v2_playbook_on_play_start(play)

    def v2_runner_on_ok(self, result: Any) -> None:
        if self._display.verbosity:
            super().v2_runner_on_ok(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if self._is_news(result):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if self._is_news(result):
            super().v2_runner_on_unreachable(result)

    def _is_news(self, result: Any) -> bool:
        """A role's last task fails only for what has been printed already."""
        task = task_of(result)
        return bool(self._display.verbosity or task.no_log or task.action != "boardlab.nsight.assert_ok")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if self._display.verbosity:
            super().v2_playbook_on_stats(stats)
