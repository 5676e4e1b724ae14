# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records a run as the accepted baseline of its boards and jobs."""

from __future__ import annotations

from ..module_utils._records.finding import Refusal, distinct
from ..plugin_utils._ansible.inventory import InventoryBoards
from ..plugin_utils._ansible.task import ControllerTask
from ..plugin_utils._config.results import AcceptSettings
from ..plugin_utils._config.tasks import HostsSettings, LaterSettings, OnceSettings
from ..plugin_utils._gate.accepting import Accepting
from ..plugin_utils._gate.digests import describe
from ..plugin_utils._pages.publishing import publish
from ..plugin_utils._runs.accepted import Acceptance
from ..plugin_utils._runs.play_runs import CommandRuns
from ..plugin_utils._runs.result import Pair
from ..plugin_utils._runs.results_folder import open_results_folder
from ..plugin_utils._task_result import difference


class ActionModule(ControllerTask):
    groups = (AcceptSettings, HostsSettings, OnceSettings, LaterSettings)

    def work(self) -> None:
        boards = InventoryBoards(self)
        settings = AcceptSettings(boards.shared_variables())
        with open_results_folder(settings.results_dir, describe, read_only=self.check_mode) as results_folder:
            accepting = Accepting(results_folder, boards, settings)
            before = _listed(accepting.accepted.baselines)
            if settings.withdraw:
                accepting.withdraw()
            else:
                accepting.accept(CommandRuns(self.command_memory, settings.results_dir).made())
            publish(results_folder)
        self.terminal.say_findings(distinct(results_folder.history.warnings), indent="")
        for line in accepting.lines:
            self.terminal.say(line)
        self.result.changed, self.result.lines = accepting.changed, accepting.lines
        self.result.details["diff"] = [difference(before, _listed(accepting.accepted.baselines))]
        if accepting.findings:
            raise Refusal(*accepting.findings)


def _listed(accepted: dict[Pair, Acceptance]) -> list[str]:
    return [
        f"{' '.join(pair)}: {entry['run_id']} {entry['reason']}".strip() for pair, entry in sorted(accepted.items())
    ]
