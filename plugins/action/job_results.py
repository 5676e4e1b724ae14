# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Waits for a board's jobs, and fetches their results."""

from __future__ import annotations

from ..module_utils._records.finding import bad_input
from ..plugin_utils._ansible.fetch_task import FetchTask
from ..plugin_utils._config.boards import BoardSettings
from ..plugin_utils._config.builds import BuildSettings
from ..plugin_utils._config.jobs import WaitSettings
from ..plugin_utils._config.results import RetentionSettings
from ..plugin_utils._config.tasks import LaterSettings, NameSettings, StartedSettings
from ..plugin_utils._config.variable import PREFIX
from ..plugin_utils._jobs.collecting import Collector
from ..plugin_utils._task_result import TaskResult


class ActionModule(FetchTask):
    groups = (StartedSettings, WaitSettings, RetentionSettings, BoardSettings, NameSettings, LaterSettings)
    spare_groups = (BuildSettings,)

    def work(self) -> None:
        if self.options.get("started") is None:
            Collector(self.board_work, self.given).fetch_everything()
            return
        started = StartedSettings(self.given).started
        for earlier in started:
            self._carry_on_from(earlier)
        for batch in (earlier.details["batch"] for earlier in started if "batch" in earlier.details):
            Collector(self.board_work, self.given).fetch_started(batch)

    def _carry_on_from(self, earlier: TaskResult) -> None:
        if "idle" not in earlier.details or earlier.jobs:
            raise bad_input("started is not a result of boardlab.nsight.job with wait: false.")
        earlier.changed = False
        self.result.add(earlier)
        self.result.details.update(idle=earlier.details["idle"], run_id=earlier.details["run_id"])
        for folder in ("results_dir", "spool_dir"):
            self.given.setdefault(PREFIX + folder, earlier.details.get(folder))
