"""Faults that the soak's random moments would seldom hit: in mid-cleaning, and on a disk that is full."""

import contextlib
import os
import time

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import CODES

from ..lab.cache import run
from .faults import FAULTS, Soak

FETCHING = ("profile", "collect")
_DISK_MIB = 400


class ArrivalSoak(Soak):
    def interrupt_cleaning(self, rounds):
        """Each fault strikes while a half-written copy of a report or an export lies on the controller."""
        for playbook, fault in [(playbook, fault) for playbook in FETCHING for fault in FAULTS] * rounds:
            self._prepare(playbook)
            process = self.project.start(playbook)
            while not self._is_cleaning():
                assert process.poll() is None, "it ended before a copy was seen"
                time.sleep(0.001)
            self._note_finished()
            self._strike(fault, process)
            self._finish(playbook, f"{fault} in mid-cleaning", process)

    def fill_the_controller(self, rounds):
        """The room that is left goes up in steps, so that each step of fetching, cleaning and recording runs out."""
        self.project.results.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={_DISK_MIB}m", "tmpfs", self.project.results)
        try:
            for step in range(rounds):
                playbook = FETCHING[step % 2]
                self._prepare(playbook)
                self._note_finished()
                with _filled(self.project.results, 5 * 2**20 + (step * 2 * 2**20 // rounds if step else -(2**20))):
                    process = self.project.start(playbook)
                    output = process.communicate(timeout=200)[0]
                    self._note_finished()
                assert process.returncode and "disk_space" in output, output
                self._finish(playbook, "full disk on the controller", process, output)
        finally:
            run("umount", "--lazy", self.project.results)

    def fill_the_board(self, rounds):
        """The job that it hits may fail in many ways. Those that had finished must arrive."""
        self.expected_errors = set(CODES) - {"internal_error", "damaged_file", "checksum_mismatch"}
        for step in range(rounds):
            playbook = FETCHING[step % 2]
            self._prepare(playbook)
            process = self.project.start(playbook)
            time.sleep(self.random.uniform(0.6, 5))
            self._note_finished()
            with _filled(self.board.rootfs / "data", 0):
                output = process.communicate(timeout=200)[0]
            self._finish(playbook, "full disk on the board", process, output)

    def _is_cleaning(self):
        with contextlib.suppress(FileNotFoundError):
            return any(self.project.results.glob(".incoming/*/*/.*.cleaned"))
        return False

    def _finish(self, playbook, fault, process, output=None):
        output = process.communicate(timeout=200)[0] if output is None else output
        assert "internal_error" not in output and "Traceback" not in output, output
        self.struck[playbook, fault] += 1
        self._recover(playbook)
        self._check()


@contextlib.contextmanager
def _filled(folder, left):
    """For root too, who may use a disk's reserve."""
    filler = folder / ".filler"
    with filler.open("wb") as stream:
        size, step = 0, 2**30
        while step >= 4096:
            try:
                os.posix_fallocate(stream.fileno(), size, step)
                size += step
            except OSError:
                step //= 2
        stream.truncate(max(size - left, 0))
    try:
        yield
    finally:
        filler.unlink()
