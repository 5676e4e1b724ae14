# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What ansible-core offers a plugin in no public way. Nothing else touches its insides."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import context
from ansible.inventory.manager import InventoryManager, split_host_pattern


def play_identity(task: Any) -> str:
    """Two plays may have one name. Ansible copies a play for each batch, but keeps the data that it was loaded from."""
    play = task.get_play()
    return f"{id(play.get_ds())} {play.get_name()}"


def playbooks_of_command() -> list[str]:
    return list(context.CLIARGS["args"])


def untemplated_variables(task: Any, task_vars: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """As another host would have them in this task. `hostvars` alone lacks the play's and the role's."""
    groups = {group: [name] for group, hosts in task_vars["groups"].items() if name in hosts}
    host = _inventory(task.get_loader(), groups).get_host(name)
    host.vars = dict(task_vars["hostvars"].raw_get(name))
    return dict(task.get_variable_manager().get_vars(play=task.get_play(), host=host, task=task))


def pattern_terms(pattern: str) -> list[str]:
    return list(split_host_pattern(pattern))


def matching_hosts(loader: Any, groups: Mapping[str, list[str]], pattern: object, limit: str | None) -> list[str]:
    inventory = _inventory(loader, groups)
    inventory.subset(limit)
    return [host.name for host in inventory.get_hosts(pattern)]


def _inventory(loader: Any, groups: Mapping[str, list[str]]) -> InventoryManager:
    """It has the groups that every task and lookup is given, and no variables."""
    inventory = InventoryManager(loader, parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group=group)
    return inventory


def task_of(result: Any) -> Any:
    """For a callback. ansible-core 2.19 made the attribute public."""
    return getattr(result, "task", None) or result._task


def note_play(callback: Any, play: Any) -> None:
    """As the default callback does when it prints a play's banner."""
    callback._play = play
