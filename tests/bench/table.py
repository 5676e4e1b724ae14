"""Timing, and the table that every part of the benchmark prints."""

import statistics
import time

HEADING = "| Work | Measured | Target | |\n|---|---|---|---|"


def row(work, figure, target="", met=None):
    verdict = "" if met is None else "met" if met else "**missed**"
    print(f"| {work} | {figure} | {target} | {verdict} |", flush=True)


def medians(works, trials, before=lambda name: None):
    """Median seconds by name. The works take turns, so that a change in the machine's pace touches them alike."""
    seconds = {name: [] for name in works}
    for _ in range(trials):
        for name, work in works.items():
            before(name)
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}
