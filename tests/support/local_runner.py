"""The real runner, with real builds, on this machine: what a play does, without the play and the board."""

import os
import subprocess
import sys

from ansible_collections.boardlab.nsight.plugins.module_utils._api.importer import PACKAGE
from ansible_collections.boardlab.nsight.plugins.module_utils._paths import SYSTEM
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.orders import new_order
from ansible_collections.boardlab.nsight.plugins.module_utils._spool.spool import Spool
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.jobs import JobSettings
from ansible_collections.boardlab.nsight.plugins.plugin_utils._remote.bundle import bundle
from tests.integration.jobs.helpers import Outcome

# With a lease of its own, so that tests need not wait for each other.
_MAIN = f"""
import sys
sys.path.insert(0, sys.argv.pop(1))
from {PACKAGE}._runner import lease
lease._lease_path = lambda: sys.argv[2] + "/lease"
from {PACKAGE}._api.runner_main import main
main()
"""


class LocalRunner:
    """Jobs run in `work`, which stands in for their uploads."""

    def __init__(self, folder, builds):
        self.work = folder / "work"
        self.work.mkdir()
        self._builds = builds
        self._spool = Spool(str(folder / "spool"))
        self._spool.create()

    def install(self, version):
        (install,) = layout_of("nsys").recognise(str(self._builds.nsys_tree(version)))
        return install

    def start(self, *given, version="2023.4.4"):
        jobs = [item.job for item in parse_jobs([{"name": "demo", "cwd": str(self.work), **job} for job in given])]
        order = new_order({**SYSTEM, "prefix": str(self.work)}, jobs, JobSettings({}).policy(), "profile", "run")
        order["installs"] = {"nsys": self.install(version)} if any(job["tool"] == "nsys" for job in jobs) else {}
        self.batch = self._spool.add_batch(order)
        return self.launch("run", self.batch.id)

    def launch(self, verb, *names):
        words = [self._spool.keep_runner(bundle()), verb, self._spool.folder, *names]
        return subprocess.Popen([sys.executable, "-I", "-c", _MAIN, *words], env={"PATH": os.environ["PATH"]})

    def results(self):
        """By JOB/REPEAT, in the order in which they were made."""
        assert self.batch.progress()["done"]
        return {name: Outcome(self.work / self.batch.results / name) for name in self.batch.finished_results()}

    def run(self, *given, version="2023.4.4"):
        assert self.start(*given, version=version).wait() == 0
        return self.results()

    def one(self, job, version="2023.4.4"):
        (result,) = self.run(job, version=version).values()
        return result
