# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which way is better for a job's own figure, where its name and its unit leave no doubt."""

from __future__ import annotations

from ...module_utils._records.figure import SIGNED_WORDS, TIME_WORDS, Figure, unit_in_name, words_of
from ...module_utils._records.units import WORK, Unit, is_rate, is_time, read_unit, thing_of


def _words(text: str) -> frozenset[str]:
    return frozenset(map(thing_of, text.split()))


_RATES_OF_WORK = _words("fps qps rps ips tps flops gflops tflops throughput goodput bandwidth speed framerate")
# What works at a pace, in Hz.
_PACED = _words("camera lidar imu sensor scan loop control publish topic update")
# Beside a count or a rate, these may mean that less is better.
_UNWANTED = _words(
    """
    drop dropping miss misses skip lost loss losses late stale old bad invalid corrupt duplicate dup error err fail
    failure fault retry retries retransmit resend timeout stall hang freeze stutter jank jitter lag slow slowdown idle
    wait overrun underrun overflow underflow discard reject abort cancel crash crashes restart reset reconnect warning
    exception violation conflict collision evict eviction leak waste overhead penalty cost deficit shortfall gap backlog
    pending queue behind overdue empty blank wrong false spurious extra redundant pad padding alloc allocation malloc gc
    std stddev stdev sd dev deviation var variance variation spread range below under not no non without usage
    """
)
# Any other word in -ed or un- may tell of work that went wrong.
_DONE = _words(
    "speed processed completed finished served handled generated decoded encoded rendered detected published received "
    "captured sustained achieved measured observed combined batched fused quantized unet"
)
# Beside a time, these show that the figure is something else.
_NO_TIME = _RATES_OF_WORK | _words(
    """
    saved saving gain gained reduction improvement speedup budget factor ratio score share percent fraction accuracy
    efficiency rate count under within met
    """
)
# And these, that more of it may be better.
_WANTED_TIME = _words(
    """
    up uptime idle sleep free spare left remaining remain between until life lifetime battery endurance survival mtbf
    mttf failure collision alive available coverage horizon realtime sim simulated audio video playback buffer buffered
    processed generated
    """
)
# Before a bare s, these show it to mean seconds. In tok_s it means "a second".
_PHASES = _words("wall total load loading startup init build compile warmup cpu gpu user sys mean avg median p95 p99")
_SHORT_WORK = ("tok", "img", "req", "it", "iter", "op", "msg", "px", "pix", "inf")


def is_rate_by_name(title: str, figure: Figure) -> bool:
    """A count of work that ends in a time, such as tok_s, is one too."""
    named = unit_in_name(title)
    if read_unit(figure["unit"]):
        return is_rate(figure["unit"])
    words = words_of(title)
    return is_rate(named) or bool(figure["counts"] and is_time(named)) or any(map(is_rate, words))


def evident_direction(title: str, figure: Figure) -> str | None:
    words = words_of(title)
    names, unit = {*map(thing_of, words)}, read_unit(figure["unit"] or unit_in_name(title))
    if SIGNED_WORDS.intersection(words):
        return None
    if figure["counts"] or figure["rate"]:
        told = words + words_of(figure["unit"]) + words_of(figure["counts"])
        names_a_time = TIME_WORDS.intersection(words) or words[-1] in ("ms", "us", "ns")
        is_timed = is_time(figure["unit"]) or (names_a_time and not figure["nvtx"] and not is_rate(unit_in_name(title)))
        is_work = figure["counts"] or _is_rate_of_work(names | {thing_of(figure["unit"])}, unit)
        return "higher" if is_work and not is_timed and not any(map(_is_unwanted, told)) else None
    if names & _NO_TIME or (names & _WANTED_TIME and "latency" not in names) or (unit and unit.kind != "time"):
        return None
    if is_time(figure["unit"]):
        return "lower"
    return "lower" if _names_a_time(words, has_unit=bool(figure["unit"])) else None


def _is_rate_of_work(names: set[str], unit: Unit | None) -> bool:
    if unit and unit.thing:
        return unit.thing in WORK
    if unit and unit.kind != "count":
        return unit.kind == "size" and bool(names & _RATES_OF_WORK)
    return any(name in WORK or name in _RATES_OF_WORK | _PACED for name in names)


def _is_unwanted(word: str) -> bool:
    return thing_of(word) in _UNWANTED or (word not in _DONE and (word.endswith("ed") or word.startswith("un")))


def _names_a_time(words: list[str], has_unit: bool) -> bool:
    if "latency" in words or (TIME_WORDS.intersection(words) and not has_unit):
        # time_steps counts steps.
        return is_time(words[-1]) or not words[-1].endswith("s")
    place = next((place for place, word in enumerate(words) if is_time(word) and word not in ("min", "h")), None)
    if has_unit or place is None:
        return False
    if not place or words[place + 1 : place + 2] == ["per"]:
        return words[place] != "second"
    before = words[place - 1]
    if words[place] in ("s", "sec", "second"):
        return thing_of(before) in _PHASES
    # items_ms may be items in a millisecond.
    is_plural = before.endswith("s") and not before.endswith(("ss", "is", "nms"))
    return not (is_plural or before in ("per", *_SHORT_WORK) or (read_unit(before) and before != "min"))
