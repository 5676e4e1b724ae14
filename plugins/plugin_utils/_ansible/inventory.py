# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the inventory, --limit and -e say about the boards of stored results, for plays that reach no board."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Mapping
from typing import Any

from ansible.inventory.manager import InventoryManager, split_host_pattern

from .._config.tasks import HostsSettings
from .task import Task
from .values import TemplatedVariables, job_fields


class InventoryBoards:
    """A board that the inventory lacks, or that has left it, takes the variables of the play's own host."""

    def __init__(self, task: Task) -> None:
        settings = HostsSettings(task.given)
        self._task = task
        self._use_inventory = settings.use_inventory
        self._inventory = inventory_of(task._loader, task.task_vars["groups"])
        self._inventory.subset(task.task_vars.get("ansible_limit"))
        self._terms: list[str] = split_host_pattern(settings.hosts or "all")
        # --limit localhost says where the play runs, unless localhost is a board.
        self._limited = bool(task.task_vars.get("ansible_limit") and self._hosts("all", within_limit=True))
        self._listed = dict.fromkeys(self._hosts(self._terms, within_limit=self._limited))
        self._known = set(task.task_vars["groups"]["all"])
        self._raw: dict[str, Mapping[str, Any]] = {}
        self._gates: dict[str, dict[str, object]] = {}
        # Boards that a later batch of this play will profile, and so are not missing.
        self.awaited: Collection[str] = ()

    def _hosts(self, pattern: object, within_limit: bool) -> list[str]:
        if not self._task.task_vars["groups"]["all"]:
            return []
        hosts = self._inventory.get_hosts(pattern, ignore_limits=not within_limit, ignore_restrictions=True)
        return [host.name for host in hosts]

    def chosen(self, host: str) -> bool:
        if host in self.awaited:
            return False
        if self._limited or host in self._known:
            return host in self._listed
        # Its groups are unknown, so only its name can match nsight_hosts.
        matching = [term for term in self._terms if term == "all" or fnmatch.fnmatchcase(host, term.lstrip("!"))]
        wanted = bool(matching) or all(term.startswith("!") for term in self._terms)
        return wanted and not any(term.startswith("!") for term in matching)

    def shared_variables(self) -> Mapping[str, Any]:
        """Those of the first board, from which profile too takes the results folder."""
        return self.variables(next(iter(self._listed), ""))

    def variables(self, host: str) -> Mapping[str, Any]:
        if not self._use_inventory:
            return self._task.given
        raw = self._raw_variables(host)
        names = [variable.name for variable in self._task.variables().values() if variable.name in raw]
        return {**self._task.given, **self._templated(host, {name: raw[name] for name in names})}

    def gates(self, host: str) -> dict[str, object]:
        if host not in self._gates:
            self._gates[host] = (
                {str(job.get("name")).strip(): job.get("gate") for job in self._jobs(host)}
                if self._use_inventory
                else {}
            )
        return self._gates[host]

    def environments(self, host: str) -> dict[str, object]:
        """The env of each of the board's jobs, by name."""
        jobs = (
            job_fields(self._task._templar, self._raw_variables(host), ("name", "env")) if self._use_inventory else []
        )
        return {str(job.get("name")).strip(): job.get("env") for job in jobs}

    def _jobs(self, host: str) -> list[dict[str, Any]]:
        return job_fields(self._task._templar, self._raw_variables(host), ("name", "gate"))

    def _raw_variables(self, host: str) -> Mapping[str, Any]:
        """As the board would have them in this task. `hostvars` alone lacks the play's and the role's."""
        if host not in self._known:
            return self._task.task_vars
        if host not in self._raw:
            board, task = self._inventory.get_host(host), self._task._task
            board.vars = dict(self._task.task_vars["hostvars"].raw_get(host))
            self._raw[host] = task.get_variable_manager().get_vars(play=task.get_play(), host=board, task=task)
        return self._raw[host]

    def _templated(self, host: str, raw: Mapping[str, Any]) -> TemplatedVariables:
        return TemplatedVariables(
            self._task._templar.copy_with_new_env(available_variables=self._raw_variables(host)), raw
        )


def inventory_of(loader: Any, groups: Mapping[str, list[str]]) -> InventoryManager:
    """For matching host patterns. It has the groups that every task and lookup is given, and no variables."""
    inventory = InventoryManager(loader, parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group=group)
    return inventory
