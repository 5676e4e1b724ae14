"""Interrupts the playbooks at random moments, and checks after each fault that nothing was lost."""

import contextlib
import itertools
import json
import random
import re
import subprocess
from collections import Counter

from ..integration.jobs.helpers import Outcome, command_lines, eventually, job, leftovers, signal_on
from ..integration.provisioning.helpers import small_nsys
from ..support.leaks import found_in
from ..support.link import Link
from ..support.planted import MARKERS
from ..support.processes import kill_controller

PLAYBOOKS = ("setup", "profile", "schedule", "collect", "remove")
FAULTS = ("power cut", "SIGKILL on the controller", "SIGKILL on the board", "cut link")
FOREIGN = (
    "prefix/notes.txt",
    "prefix/nsys-mine/tool",
    "spool/batches/2024/x",
    "spool/uploads/model.onnx",
    "kept/frame",
)
# The workload leaves a link to a foreign folder, and an artifact too large to travel inside an answer.
SCRIPT = "python3 nvtx_demo.py --iterations 5; ln -sfn /data/kept link; head -c 5M /dev/zero >big"
JOB = job(command=["sh", "-c", SCRIPT], artifacts="big", keep_export=True, repeat=2, schedule="2099-01-01")


class Soak:
    expected_errors = {"interrupted"}

    def __init__(self, project, board, builds, seed):
        self.project, self.board, self.random = project, board.add_disk(), random.Random(seed)
        self.link = Link(board.port)
        self.finished = set()
        self._verified = set()
        # For each playbook and fault, how many struck while the playbook ran.
        self.struck = Counter()
        self._installed = False
        self._seconds = dict.fromkeys(PLAYBOOKS, 4.0)
        places = {"nsight_prefix": "/data/prefix", "nsight_spool_dir": "/data/spool"}
        hosts = {board.name: self.link.host_vars(board)}
        project.inventory(
            hosts, nsight_tools=["nsys"], nsight_nsys_source=small_nsys(builds), nsight_jobs=[JOB], **places
        )
        board.write({f"/data/{name}": name for name in FOREIGN})
        board.run("sync -f /data")

    def run(self, faults):
        """Go through every playbook and fault in turn, until this many have struck."""
        pairs = list(itertools.product(PLAYBOOKS, FAULTS))
        while self.struck.total() < faults:
            self.random.shuffle(pairs)
            # The first five have each playbook once, so that a short run covers them all.
            first = {playbook: (playbook, fault) for playbook, fault in pairs}.values()
            for pair in dict.fromkeys([*first, *pairs]):
                while self.struck.total() < faults and not self._interrupt(*pair):
                    pass

    def _interrupt(self, playbook, fault):
        self._prepare(playbook)
        delay = self.random.uniform(0.6, self._seconds[playbook])
        print(f"{playbook}: {fault} after {delay:.2f} s", flush=True)
        process = self.project.start(playbook)
        try:
            process.communicate(timeout=delay)
        except subprocess.TimeoutExpired:
            self._note_finished()
            self._strike(fault, process)
            self.struck[playbook, fault] += 1
            struck = True
            output = process.communicate(timeout=200)[0]
            assert "internal_error" not in output and "Traceback" not in output, output
        else:
            # It was over already, so aim earlier next time.
            self._seconds[playbook], struck = max(delay, 1), False
        self._recover(playbook)
        self._check()
        return struck

    def _prepare(self, playbook):
        # A power cut ends it.
        if not any(line.startswith("tail -f") for line in command_lines(self.board)):
            self.board.run(f"DB_PASSWORD={MARKERS[0]} setsid tail -f /dev/null </dev/null >/dev/null 2>&1 &")
        if playbook == "setup" and self._installed:
            self.project.play("remove")
        elif playbook != "setup" and not self._installed:
            self.project.play("setup")
        self._installed = True
        has_timer = (self.board.rootfs / "etc/systemd/system/nsight-demo.timer").exists()
        if playbook == "schedule" and has_timer:
            self.project.play("schedule", {"nsight_jobs": [job()]})
        elif playbook in ("collect", "remove") and not has_timer:
            self.project.play("schedule")
        if playbook == "collect":
            self.board.run("systemctl start --wait nsight-demo.service")

    def _note_finished(self):
        """A result is finished once its runner has said so."""
        for path in self.board.rootfs.glob("data/spool/**/batches/*/progress.json"):
            with contextlib.suppress(FileNotFoundError):
                self.finished |= {f"{path.parent.name}/{name}" for name in json.loads(path.read_text())["results"]}

    def _strike(self, fault, process):
        if fault == "power cut":
            self.board.cut_power()
        elif fault == "SIGKILL on the controller":
            kill_controller(process)
        elif fault == "SIGKILL on the board":
            signal_on(self.board, "^/usr/bin/python3 -I")
        else:
            self.link.cut()

    def _recover(self, playbook):
        """What a user would do: the same again, or collect. A call whose controller died may still be at work."""
        eventually(lambda: not any("python3 -I -S -B" in line for line in command_lines(self.board)))
        if playbook in ("setup", "schedule", "remove"):
            self.project.play(playbook)
            self._installed = playbook != "remove"
        if playbook == "schedule":
            self.board.run("systemctl start --wait nsight-demo.service")
            self._note_finished()
        if playbook in ("profile", "schedule", "collect"):
            output = self.project.play("collect", {"nsight_jobs": []}, check=False).output
            assert set(re.findall(r"error (\w+):", output)) <= self.expected_errors, output

    def _check(self):
        folders = [path.parent for path in self.project.results.glob("2*/*/*/*/manifest.json")]
        manifests = [json.loads((folder / "manifest.json").read_text()) for folder in folders]
        arrived = Counter(manifest["id"] for manifest in manifests)
        assert self.finished <= set(arrived) and set(arrived.values()) <= {1}
        for folder, manifest in zip(folders, manifests, strict=True):
            if manifest["id"] not in self._verified:
                # This also verifies every checksum.
                result = Outcome(folder)
                assert "damaged_file" not in result.codes("warning") and set(result.codes()) <= self.expected_errors, (
                    folder
                )
                assert result.codes() or result.is_good
                clean = [path for path in folder.rglob("*") if "unclean" not in path.parts]
                assert not found_in(clean, MARKERS[:1]) and (result.codes() or not (folder / "unclean").exists())
                self._verified.add(manifest["id"])
        assert not [path for path in self.project.results.glob(".incoming/**/*") if path.is_file()]
        assert all((self.board.rootfs / "data" / name).read_text() == name for name in FOREIGN)
        assert not list(self.board.rootfs.glob("data/spool/**/batches/*T*"))
        eventually(lambda: not leftovers(self.board), 10)
        if not self._installed:
            left = self.board.run(
                "find /data /usr/local/bin -not -type d; ls /etc/systemd/system | grep nsight || true"
            )
            assert sorted(left.stdout.split()) == sorted(f"/data/{name}" for name in FOREIGN)
