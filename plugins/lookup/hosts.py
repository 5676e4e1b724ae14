# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hosts of a play, with an error where Ansible would skip the play and exit 0."""

from __future__ import annotations

import sys
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.insides import matching_hosts

DOCUMENTATION = r"""
name: hosts
author: The boardlab.nsight contributors (!UNKNOWN)
short_description: Choose the hosts of the collection's playbooks
version_added: 0.1.0
description:
  - Gives a play its host pattern, and fails when the pattern and C(--limit) leave no host.
    Ansible itself would skip such a play and exit 0.
  - The collection's playbooks use it. It is not meant for your own.
options:
  _terms:
    description: The host pattern. Without one, the answer is one host on which a controller-only play can run.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Work on the boards
  hosts: "{{ lookup('boardlab.nsight.hosts', nsight_hosts | default('all')) }}"
"""

RETURN = r"""
_raw:
  description: The host pattern.
  type: list
  elements: raw
"""


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        variables = variables or {}
        limit = variables.get("ansible_limit")
        # A syntax check needs no inventory, and no variable tells of one.
        if any(word.startswith("--syn") for word in sys.argv) or not (terms or limit):
            return terms or ["localhost"]
        pattern = terms[0] if terms else "all:localhost"
        hosts = matching_hosts(self._loader, variables.get("groups", {}), pattern, limit)
        if not hosts:
            raise AnsibleError(
                f"No host matches {pattern!r}{f' within --limit {limit}' if limit else ''}. "
                "Give an inventory with -i, and check nsight_hosts and --limit against it."
            )
        return [pattern if terms else hosts[0]]
