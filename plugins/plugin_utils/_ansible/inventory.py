# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the inventory, --limit and -e say about the boards of stored results, for plays that reach no board."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Mapping
from typing import Any

from .._config.tasks import HostsSettings
from .insides import matching_hosts, pattern_terms, untemplated_variables
from .task import Task
from .values import job_option, templated


class InventoryBoards:
    """A board that the inventory lacks, or that has left it, takes the variables of the play's own host."""

    def __init__(self, task: Task) -> None:
        settings = HostsSettings(task.given)
        self._task = task
        self._use_inventory = settings.use_inventory
        self._terms = pattern_terms(settings.hosts or "all")
        # --limit localhost says where the play runs, unless localhost is a board.
        self._limited = bool(task.task_vars.get("ansible_limit") and self._hosts("all", within_limit=True))
        self._listed = dict.fromkeys(self._hosts(self._terms, within_limit=self._limited))
        self._known = set(task.task_vars["groups"]["all"])
        self._raw: dict[str, Mapping[str, Any]] = {}
        self._gates: dict[str, dict[str, object]] = {}
        # Boards that a later batch of this play will profile, and so are not missing.
        self.awaited: Collection[str] = ()

    def _hosts(self, pattern: object, within_limit: bool) -> list[str]:
        groups, limit = self._task.task_vars["groups"], self._task.task_vars.get("ansible_limit")
        if not groups["all"]:
            return []
        return matching_hosts(self._task._loader, groups, pattern, limit if within_limit else None)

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
        return {**self._task.given, **{name: templated(self._task._templar, raw, name, raw[name]) for name in names}}

    def gates(self, host: str) -> dict[str, object]:
        if host not in self._gates:
            self._gates[host] = self._by_job(host, "gate")
        return self._gates[host]

    def environments(self, host: str) -> dict[str, object]:
        return self._by_job(host, "env")

    def _by_job(self, host: str, option: str) -> dict[str, object]:
        return job_option(self._task._templar, self._raw_variables(host), option) if self._use_inventory else {}

    def _raw_variables(self, host: str) -> Mapping[str, Any]:
        if host not in self._known:
            return self._task.task_vars
        if host not in self._raw:
            self._raw[host] = untemplated_variables(self._task._task, self._task.task_vars, host)
        return self._raw[host]
