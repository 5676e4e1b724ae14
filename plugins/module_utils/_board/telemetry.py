# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Records tegrastats and watches for throttling while a job runs."""

import contextlib
import functools
import os
import shutil
import subprocess
import threading
import time
from typing import IO, Callable, List, Optional, Set, cast

from .._records.finding import Finding, finding
from . import sensors
from .tegrastats import parse_line
from .telemetry_csv import TELEMETRY_FILE, TelemetryWriter

INTERVAL_MS = 200
_STOP_TIMEOUT_S = 2
# A job shorter than this may end before the first sample.
_FIRST_SAMPLE_S = 3


class Telemetry:
    """Wrap the workload in `with Telemetry(folder) as telemetry`, and read `findings` afterwards. It never raises."""

    def __init__(self, folder: str) -> None:
        self.findings: List[Finding] = []
        self._path = os.path.join(folder, TELEMETRY_FILE)
        self._process: Optional["subprocess.Popen[bytes]"] = None
        self._threads: List[threading.Thread] = []
        self._stopping = threading.Event()
        self._engaged: Set[str] = set()
        self._samples = 0
        self._complaint = ""

    def __enter__(self) -> "Telemetry":
        self._started = time.monotonic()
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
        had_its_chance = self._process is not None and (
            self._process.poll() is not None or time.monotonic() - self._started > _FIRST_SAMPLE_S
        )
        self._stop_process()
        for thread in self._threads:
            thread.join(_STOP_TIMEOUT_S)
        if not self._samples and (had_its_chance or self._complaint):
            self.findings.append(finding("no_telemetry", "tegrastats gave no sample.", evidence=self._complaint))
        self.findings += self._throttling()

    def _start(self, tegrastats: str) -> None:
        try:
            # If this process is killed, the broken pipe ends tegrastats too.
            self._process = subprocess.Popen(
                [tegrastats, "--interval", str(INTERVAL_MS)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            self._complaint = str(error)
        else:
            self._in_background(functools.partial(self._record, cast(IO[bytes], self._process.stdout)))

    def _in_background(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()

    def _record(self, lines: IO[bytes]) -> None:
        # A full disk ends the recording; the job itself reports it.
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            writer = None
            for raw in cleanup.enter_context(lines):
                line = raw.decode("utf-8", "replace")
                sample = parse_line(line) if line.endswith("\n") else None
                if sample is None:
                    self._complaint = self._complaint or line.strip()[:400]
                    continue
                writer = writer or TelemetryWriter(cleanup.enter_context(open(self._path, "w", encoding="utf-8")))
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
            found.append(finding("throttled", "Over-current cut the clocks {} time(s) during the job.".format(events)))
        return found
