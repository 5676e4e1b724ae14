# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The functions that CPU samples found running, and stacks.folded for flame graphs."""

from __future__ import annotations

import functools
import itertools
import operator
import os
import re
from collections import Counter
from collections.abc import Iterator

from ....module_utils._formats.export import IS_CPU_SAMPLE, Export, pid_in
from ..parts import Cpu, Row
from ..summary import MAX_NAMES
from .analysis import Analysis
from .processes import process_name

STACKS_FILE = "stacks.folded"
PROFILER = "[the profiler]"
_STACKS_IN_MEMORY = 20000
_SAMPLES = f"SELECT id, start, globalTid FROM COMPOSITE_EVENTS WHERE {IS_CPU_SAMPLE}"
# Even whole stacks end in "[Broken backtraces]". Addresses differ from run to run, so they are left out.
_FRAMES = f"""
SELECT sample.id, {pid_in("globalTid")}, CASE WHEN unresolved THEN NULL ELSE symbol END, module
FROM COMPOSITE_EVENTS AS sample CROSS JOIN SAMPLING_CALLCHAINS AS frame ON frame.id = sample.id
WHERE {IS_CPU_SAMPLE} ORDER BY sample.id, stackDepth
"""
_NOT_A_FRAME = re.compile(r"\[(Broken backtraces|Max depth)\]")

# A function's name and its module's.
Frame = tuple[str, str]


def analyse_functions(analysis: Analysis) -> None:
    export = analysis.export
    if "SAMPLING_CALLCHAINS" not in export.tables or not export.has("COMPOSITE_EVENTS", IS_CPU_SAMPLE):
        return
    counts: dict[int, dict[Frame, list[int]]] = {}
    names = functools.lru_cache(None)(functools.partial(process_name, export))
    with open(analysis.folder / STACKS_FILE if analysis.folder else os.devnull, "wb") as folded:
        stacks = _stacks(export)
        # A folded file may list a stack twice, which bounds the memory here.
        for some in iter(lambda: Counter(itertools.islice(stacks, _STACKS_IN_MEMORY)), Counter()):
            for (process, stack), samples in some.items():
                _add(counts.setdefault(process, {}), stack, samples)
                path = [names(process), *(name for name, _ in reversed(stack))]
                folded.write("{} {}\n".format(";".join(map(_foldable, path)), samples).encode())
    overall: dict[Frame, list[int]] = {}
    for process, own in counts.items():
        analysis.rows_of(process, "functions").extend(_rows(own))
        for frame, (running, present) in own.items():
            totals = overall.setdefault(frame, [0, 0])
            totals[:] = totals[0] + running, totals[1] + present
    analysis.summary.tables["functions"] = _rows(overall)
    analysis.summary.cpu = _sampling(analysis)


def _stacks(export: Export) -> Iterator[tuple[int, tuple[Frame, ...]]]:
    """Each sample's process, and its frames from the running one outwards."""
    frame_of = functools.lru_cache(100000)(functools.partial(_frame, export))
    for (_, process), rows in itertools.groupby(export.rows(_FRAMES), key=operator.itemgetter(0, 1)):
        stack: list[Frame] = []
        for _, _, symbol, module in rows:
            frame = frame_of(symbol, module)
            if frame and not (stack and frame[0][0] == "[" and frame == stack[-1]):
                stack.append(frame)
        yield process, tuple(stack) or (("[unknown]", ""),)


def _frame(export: Export, symbol: int | None, module_id: int) -> Frame | None:
    name, module = "" if symbol is None else export.string(symbol), os.path.basename(export.string(module_id))
    if _NOT_A_FRAME.fullmatch(name):
        return None
    if module.startswith("libToolsInjection"):
        return PROFILER, "libToolsInjection"
    if not name or re.fullmatch(r"0x[0-9a-f]+", name):
        name = "[{}]".format(module.strip("[]") or "unknown")
    return name, module


def _add(counts: dict[Frame, list[int]], stack: tuple[Frame, ...], samples: int) -> None:
    # A function that calls itself is on the stack once.
    for frame in set(stack):
        counts.setdefault(frame, [0, 0])[1] += samples
    counts[stack[0]][0] += samples


def _rows(counts: dict[Frame, list[int]]) -> list[Row]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1][0], -item[1][1], item[0]))[:MAX_NAMES]
    return [
        {"name": name, "module": module, "self_samples": running, "total_samples": present}
        for (name, module), (running, present) in ranked
    ]


@functools.lru_cache(100000)
def _foldable(name: str) -> str:
    return " ".join(name.replace(";", ":").split())


def _sampling(analysis: Analysis) -> Cpu:
    """The period that nsys notes is in cycles on some machines, so the time that a sample stands for is measured."""
    export = analysis.export
    last: dict[int, int] = {}
    gaps = []
    for _, time, thread in export.rows(_SAMPLES + " LIMIT 100000"):
        if time > last.get(thread, time):
            gaps.append(time - last[thread])
        last[thread] = time
    # The longer gaps hold time that the thread spent asleep.
    period = int(float(f"{sorted(gaps)[len(gaps) // 4]:.2g}")) if gaps else None
    samples, curve = 0, analysis.overview.curve("cpu")
    for _, time, _ in export.rows(_SAMPLES):
        samples += 1
        curve.add(time, time + (period or 0))
    setting = None
    if "META_DATA_CAPTURE" in export.tables:
        setting = export.value("SELECT value FROM META_DATA_CAPTURE WHERE name = 'LINUX_PERF_OPTIONS:SAMPLING_PERIOD'")
    return {"samples": samples, "period_ns": period, "period_setting": setting}
