# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fails a host whose earlier tasks, which were reported already, did not go well.

A failure would keep a later compare from running. So where one follows, the failure waits for compare's last task.
"""

from __future__ import annotations

from ..plugin_utils._ansible.playbooks import compare_follows
from ..plugin_utils._ansible.task import Task, failure
from ..plugin_utils._config.tasks import EarlierSettings
from ..plugin_utils._task_result import Answer


class ActionModule(Task):
    groups = (EarlierSettings,)
    _postpones = False

    def work(self) -> None:
        for earlier in EarlierSettings(self.given).results:
            self.result.add(earlier)
        self._postpones = not self.result.ok and compare_follows(self._loader, self.task_vars) and self._has_results()

    def answer(self) -> Answer:
        with self.command_memory.shared("postponed_failures", dict[str, str]) as postponed:
            if self._postpones:
                postponed.setdefault(self.host, self.result.short_message())
                self.terminal.say(f"{self.host}: failed, and the command will fail once compare has run", "red")
                return {"changed": False}
            own: Answer = {} if self.result.ok else failure(self.result)
            if not postponed:
                return {"changed": False, **own}
            earlier = " ".join(f"{host}: {message}" for host, message in sorted(postponed.items()))
            self.terminal.say(f"Before compare: {earlier}", "red")
            return {"changed": False, **(own or Answer(failed=True, msg=f"Before compare: {earlier}"))}

    def _has_results(self) -> bool:
        """If no board of the play got anywhere, compare could only judge an old run."""
        hosts = self.task_vars["ansible_play_hosts"]
        # Under the free strategy, a board may still be at work.
        outcomes = (self.task_vars["hostvars"][host].get("nsight_outcome", {"ok": True}) for host in hosts)
        return any(outcome.get(key) for outcome in outcomes for key in ("ok", "run_id", "jobs"))
