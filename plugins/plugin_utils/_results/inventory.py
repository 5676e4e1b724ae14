# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the inventory, --limit and -e say about the boards of stored results, for plays that reach no board."""

from __future__ import annotations

import fnmatch
from collections.abc import Mapping
from typing import Any

from ansible.inventory.manager import split_host_pattern

from .._settings.given import GivenVariables
from .._settings.jobs import JobSettings


class InventoryBoards:
    """A board that the inventory lacks, or that has left it, takes the variables of the play's own host."""

    def __init__(self, task: Any, templar: Any, task_vars: Mapping[str, Any]) -> None:
        self._task = task
        self._templar = templar
        self._task_vars = task_vars
        self._manager = task.get_variable_manager()
        # Ansible offers plugins no public way to the inventory's hosts, which get_vars needs.
        self._inventory = self._manager._inventory
        self._terms: list[str] = split_host_pattern(GivenVariables(templar, task_vars).get("nsight_hosts") or "all")
        # --limit localhost says where the play runs, unless localhost is a board.
        self._limited = bool(task_vars.get("ansible_limit") and self._hosts("all", within_limit=True))
        self._listed = dict.fromkeys(self._hosts(self._terms, within_limit=self._limited))
        self._raw: dict[str, Mapping[str, Any]] = {}
        self._gates: dict[str, dict[str, object]] = {}

    def _hosts(self, pattern: object, within_limit: bool) -> list[str]:
        if not self._inventory.hosts:
            return []
        hosts = self._inventory.get_hosts(pattern, ignore_limits=not within_limit, ignore_restrictions=True)
        return [host.name for host in hosts]

    def chosen(self, host: str) -> bool:
        if self._limited or host in self._inventory.hosts:
            return host in self._listed
        # Its groups are unknown, so only its name can match nsight_hosts.
        matching = [term for term in self._terms if term == "all" or fnmatch.fnmatchcase(host, term.lstrip("!"))]
        wanted = bool(matching) or all(term.startswith("!") for term in self._terms)
        return wanted and not any(term.startswith("!") for term in matching)

    def shared_variables(self) -> Mapping[str, Any]:
        """Those of the first board, from which profile too takes the results folder."""
        return self.variables(next(iter(self._listed), ""))

    def variables(self, host: str) -> Mapping[str, Any]:
        return self._templated(host, self._raw_variables(host))

    def gates(self, host: str) -> dict[str, object]:
        if host not in self._gates:
            self._gates[host] = {str(job.get("name")).strip(): job.get("gate") for job in self._jobs(host)}
        return self._gates[host]

    def _jobs(self, host: str) -> list[dict[str, Any]]:
        """Only names and gates are templated, since a command may use variables that only profile is given."""
        raw = self._raw_variables(host).get("nsight_jobs") or []
        if isinstance(raw, list):
            raw = [{key: job.get(key) for key in ("name", "gate")} if isinstance(job, Mapping) else job for job in raw]
        return JobSettings(self._templated(host, {"nsight_jobs": raw})).jobs

    def _raw_variables(self, host: str) -> Mapping[str, Any]:
        if host not in self._inventory.hosts:
            return self._task_vars
        if host not in self._raw:
            board = self._inventory.get_host(host)
            self._raw[host] = self._manager.get_vars(play=self._task.get_play(), host=board, task=self._task)
        return self._raw[host]

    def _templated(self, host: str, raw: Mapping[str, Any]) -> GivenVariables:
        return GivenVariables(self._templar.copy_with_new_env(available_variables=self._raw_variables(host)), raw)
