"""How soon change points find a step or a drift in simulated nights, and how often they err, beside Apache Otava.

Each night, a detector sees the nights so far. Otava runs with its defaults, in an environment of its own.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from ..lab.cache import cached, run
from ..support import nights
from .table import row

SERIES = 200
OTAVA = "apache-otava==0.8.0"
TITLES = {"step": "A step of 3%", "drift": "A drift of 0.2% a night"}


def otava_reports(questions):
    def create(folder):
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", OTAVA)

    python = cached(f"venvs/{OTAVA.replace('==', '-')}", create) / "bin/python"
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(questions, file)
        file.flush()
        return json.loads(run(python, "-I", Path(__file__).with_name("with_otava.py"), file.name))


def measure_one(change, outliers):
    questions = [nights.question(change, seed, outliers) for seed in range(SERIES)]
    ours = [night for night in (nights.first_report(*question) for question in questions) if night]
    theirs = [night for night in otava_reports(questions) if night]
    among = f", {outliers:.0%} outliers" if outliers else ""
    if change == "none":
        figure = f"{len(ours)} of {SERIES} series. Otava: {len(theirs)}"
        row(f"False alarms{among}", figure, "fewer than Otava", len(ours) < len(theirs))
        return
    night, their_night = statistics.median(ours), statistics.median(theirs)
    row(
        f"{TITLES[change]} from night {nights.ONSET}{among}",
        f"{len(ours)} of {SERIES} found, on night {night:g}. Otava: {len(theirs)}, on night {their_night:g}",
        "at least 95%, at most 2 nights after Otava",
        len(ours) >= 0.95 * SERIES and night <= their_night + 2,
    )


def measure():
    for outliers in (0, 0.05):
        for change in nights.CHANGES:
            measure_one(change, outliers)
