# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Verifies what DL Designer's profiler printed. Its report's format is not known."""

import re

from ..._records.finding import finding
from ..._wording import end_of
from ..reader import Reader, Reading


class NdldReader(Reader):
    expectations = ("latency",)

    def read(self, reading: Reading) -> None:
        if not re.search(r"(?m)^Median end-to-end latency: \d[\d.e+-]* ms\s*$", reading.output):
            severity = "error" if "latency" in reading.options["expect"] else "warning"
            last_lines = "\n".join(end_of(reading.output, 1000).strip().splitlines()[-5:])
            message = "ndld-prof printed no end-to-end latency."
            reading.findings.append(finding("no_latency", message, severity=severity, evidence=last_lines))
