# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records tegrastats and watches for throttling while a job runs."""

import contextlib
import fcntl
import functools
import os
import shutil
import subprocess
import termios
import threading
import time
from typing import IO, Callable, List, Optional, Set, Tuple

from .._commands import wait_until
from .._records.finding import Finding, finding
from .._wording import counted
from . import sensors
from .tegrastats import parse_line
from .telemetry_csv import TELEMETRY_FILE, TelemetryWriter, mark_window, too_short_for_telemetry

INTERVAL_MS = 200
_STOP_TIMEOUT_S = 2
# How long tegrastats may take over its first sample.
_FIRST_SAMPLE_S = 3


class Telemetry:
    """Wrap the workload in `with Telemetry(folder) as telemetry`, and read `findings` afterwards. It never raises."""

    def __init__(self, folder: str) -> None:
        self.findings: List[Finding] = []
        # The stretch of the monotonic clock that the summary is to cover. The caller sets it before leaving.
        self.window: Optional[Tuple[float, float]] = None
        self._path = os.path.join(folder, TELEMETRY_FILE)
        self._process: Optional["subprocess.Popen[bytes]"] = None
        self._threads: List[threading.Thread] = []
        self._stopping = threading.Event()
        self._engaged: Set[str] = set()
        self._samples = 0
        self._complaint = ""

    def __enter__(self) -> "Telemetry":
        self._started, self._began = time.monotonic(), time.time()
        self._over_current_before = sensors.over_current_events()
        self._slowing_devices = sensors.slowing_devices()
        if self._slowing_devices:
            self._in_background(self._watch_throttling)
        tegrastats = shutil.which("tegrastats")
        if tegrastats:
            self._start(tegrastats)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        if self._process:
            wait_until(self._has_answered, self._started + _FIRST_SAMPLE_S - time.monotonic())
        self._stop_process()
        for thread in self._threads:
            thread.join(_STOP_TIMEOUT_S)
        if not self._samples and (self._process or self._complaint):
            self.findings.append(finding("no_telemetry", "tegrastats gave no sample.", evidence=self._complaint))
        elif self._samples and self.window:
            # A full disk is the job's to report.
            with contextlib.suppress(OSError):
                start, end = (self._began + moment - self._started for moment in self.window)
                self.findings += [] if mark_window(self._path, start, end) else [too_short_for_telemetry()]
        self.findings += self._throttling()

    def _has_answered(self) -> bool:
        return bool(self._samples) or not self._process or self._process.poll() is not None

    def _start(self, tegrastats: str) -> None:
        """Into a pipe, tegrastats writes only when its buffer is full. To a terminal it writes each line."""
        try:
            ours, theirs = os.openpty()
            lines = open(ours, "rb")  # noqa: SIM115 - the recording thread closes it
            self._in_background(functools.partial(self._record, lines))
            with open(theirs, "wb") as terminal:
                self._process = subprocess.Popen(
                    [tegrastats, "--interval", str(INTERVAL_MS)],
                    stdin=subprocess.DEVNULL,
                    stdout=terminal,
                    stderr=terminal,
                    start_new_session=True,
                    # As its controlling terminal, ours hangs up on it if this process is killed.
                    preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),  # noqa: PLW1509
                )
        except (OSError, subprocess.SubprocessError) as error:
            self._complaint = str(error)

    def _in_background(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()

    def _record(self, lines: IO[bytes]) -> None:
        # A terminal ends with an error. So does a full disk, which the job itself reports.
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            writer = None
            for raw in cleanup.enter_context(lines):
                line = raw.decode("utf-8", "replace")
                sample = parse_line(line) if line.endswith("\n") else None
                if sample is None:
                    self._complaint = self._complaint or line.strip()[:400]
                    continue
                writer = writer or TelemetryWriter(
                    cleanup.enter_context(open(self._path, "w", encoding="utf-8")), self._began
                )
                writer.write(time.monotonic() - self._started, sample)
                self._samples += 1

    def _stop_process(self) -> None:
        if self._process and self._process.poll() is None:
            # tegrastats keeps no state, and its --stop would end every user's.
            self._process.kill()
            self._process.wait()

    def _watch_throttling(self) -> None:
        while True:
            self._engaged.update(name for device, name in self._slowing_devices.items() if sensors.is_engaged(device))
            if self._stopping.wait(INTERVAL_MS / 1000):
                return

    def _throttling(self) -> List[Finding]:
        found = []
        if self._engaged:
            names = ", ".join(sorted(self._engaged))
            found.append(finding("throttled", "Heat made the board lower its clocks during the job: {}.".format(names)))
        events = sensors.over_current_events() - self._over_current_before
        if events > 0:
            message = "Over-current cut the clocks {} during the job.".format(counted(events, "time"))
            found.append(finding("throttled", message))
        return found
