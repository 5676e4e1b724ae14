# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The command line of ndld-prof. Its options are not known, so every word passes through."""

from typing import List

from ..._records.build import Install
from ..._records.job import Job
from ..command import CommandBuilder, Plan


class NdldCommandBuilder(CommandBuilder):
    program_names = ("ndld-prof",)
    artifacts = ("**",)

    def plan(self, install: Install, job: Job) -> Plan:
        # The tool runs the model itself, so it is the workload. Which runtime it will use is not known beforehand.
        workload = [install["executable"], *job["extra_args"], *job["command"]]
        expect = ["latency"] if job["expect"] is None else job["expect"]
        return Plan(job, [], workload, [], expect, ["dl_tensorrt"], [])

    def command(self, install: Install, plan: Plan, session: str, output: str) -> List[str]:
        return []
