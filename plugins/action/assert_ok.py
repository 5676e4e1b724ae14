# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fails a host whose earlier tasks, which were reported already, did not go well."""

from __future__ import annotations

from ..module_utils._typing import Json
from ..plugin_utils._ansible.task import Task, failure
from ..plugin_utils._config.tasks import EarlierSettings


class ActionModule(Task):
    groups = (EarlierSettings,)

    def work(self) -> None:
        for earlier in EarlierSettings(self.given).results:
            self.result.add(earlier)

    def answer(self) -> Json:
        return {"changed": False, **({} if self.result.ok else failure(self.result))}
