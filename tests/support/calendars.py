"""When a timer fires, as the real systemd-analyze works it out. Python 3.6 loads this too."""

import re
import shlex
import subprocess


def _here(command):
    return subprocess.check_output(command, shell=True, universal_newlines=True)


def firings(expressions, since, count, run=_here):
    """The first times, in UTC and to the minute, of a timer with these OnCalendar lines."""
    words = [f"--iterations={count}", f"--base-time={since} UTC", *expressions]
    printed = run("LC_ALL=C systemd-analyze calendar " + " ".join(map(shlex.quote, words)))
    times = re.findall(r"\w{3} ([\d-]+ \d\d:\d\d)(:\d\d) UTC", printed)
    return [minute for minute, _ in sorted(set(times))][:count]
