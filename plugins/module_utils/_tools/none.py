# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the workload as it is, and reads no report."""

from typing import List

from .._records.build import Install
from .._records.job import Job
from .command import CommandBuilder, Plan
from .reader import Reader, Reading


class PlainCommandBuilder(CommandBuilder):
    def plan(self, install: Install, job: Job) -> Plan:
        return Plan(job, [], job["command"], [], [], [], [])

    def command(self, install: Install, plan: Plan, session: str, output: str) -> List[str]:
        return []


class PlainReader(Reader):
    def read(self, reading: Reading) -> None:
        """There is no report."""
