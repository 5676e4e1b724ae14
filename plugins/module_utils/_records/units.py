# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Units as programs print them and people type them, and how each converts to another."""

import functools
import re
from typing import Dict, NamedTuple, Optional

PREFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def _spelt(sizes: Dict[str, float]) -> Dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


def _multiples(size: float, letters: str, word: str) -> Dict[str, float]:
    """Of a byte or a bit, by 1000 and by 1024."""
    sizes = {letters: size, word: size}
    for power, prefix in enumerate(("kilo", "mega", "giga", "tera"), 1):
        decimal = (prefix[0] + letters, prefix[0] + word, prefix + word)
        binary = (prefix[0] + "i" + letters, prefix[:2] + "bi" + word)
        sizes.update(dict.fromkeys(decimal, size * 1000**power), **dict.fromkeys(binary, size * 1024**power))
    return sizes


# In lower case, and in the singular.
SIZES = {
    "time": _spelt(
        {
            "ns nsec nsecond nano nanosec nanosecond": 1,
            "us \u00b5s \u03bcs usec usecond micro microsec microsecond": 1e3,
            "ms msec msecond milli millisec millisecond": 1e6,
            "s sec second": 1e9,
            "min minute": 60e9,
            "h hr hour": 3600e9,
            "day": 86400e9,
        }
    ),
    "size": {**_multiples(1, "b", "byte"), **_multiples(1 / 8, "bit", "bit")},
    "power": _spelt({"uw": 1e-3, "mw milliwatt": 1, "w watt": 1e3, "kw kilowatt": 1e6}),
    "energy": _spelt({"uj": 1e-6, "mj millijoule": 1e-3, "j joule": 1, "kj": 1e3, "mwh": 3.6, "wh": 3600, "kwh": 36e5}),
    "share": _spelt({"% percent pct": 1}),
}
_WORK = """
    frame  image/img  token/tok/t  request/req  query/queries  inference/infer/inf  item  iteration/iter/it  sample
    step  batch/batches  operation/op  flop  pixel/pix/px  message/msg  packet/pkt  transaction/txn  row  record
    point  word
"""
# What programs count as their work, from each spelling to the first.
WORK = {name: names.split("/")[0] for names in _WORK.split() for name in names.split("/")}
# A small b after a capital or a k is a bit, as in Mb/s.
_SHORT_RATES = (
    (r"^([kMG]?)(?:[fqrit]ps|[FQRIT]PS|[FQRIT]ps)$", r"\1/s"),
    (r"(?i)^[fqr]pm$", "/min"),
    (r"(?i)^mhz$", "M/s"),
    (r"(?i)^([kg]?)hz$", r"\1/s"),
    (r"(?i)^([kmgt]?flop|[gt]op)s$", r"\1/s"),
    (r"^([kKMGT]?i?)Bps$", r"\1B/s"),
    (r"(?i)^([kmgt]?i?)bps$", r"\1bit/s"),
    (r"^([kKMGT]i?)b/", r"\1bit/"),
    (r"^m/", "metre/"),
)


class Unit(NamedTuple):
    # time, size, power, energy, share or count.
    kind: str
    size: float
    # What it counts, or what it is for each one of: frame in frames/s and in ms/frame. Empty if it does not say.
    thing: str = ""
    is_rate: bool = False


@functools.lru_cache(maxsize=1024)
def read_unit(text: str) -> Optional[Unit]:
    """None for any other text."""
    text = re.sub(r"(?i)\s*/\s*|(?:^|[\s_-]+)per[\s_-]+", "/", re.sub("[\u00b5\u03bc]", "u", text.strip()))
    for short, whole in _SHORT_RATES:
        text = re.sub(short, whole, text)
    above, slash, below = text.partition("/")
    top, bottom = _measure(above), _measure(below)
    if not slash:
        return top or (Unit("count", PREFIXES[text]) if text in PREFIXES else None)
    if not bottom:
        return top._replace(thing=thing_of(below)) if top and below.isalpha() else None
    top = top or _count(above)
    if bottom.kind != "time" or top.kind == "time":
        return None
    return top._replace(size=top.size * 1e9 / bottom.size, is_rate=True)


def _measure(word: str) -> Optional[Unit]:
    word = word.lower()
    # The plural of a word, and not of a symbol: Ws is no watt.
    names = (word, word[:-1]) if len(word) > 2 and word.endswith("s") else (word,)
    return next((Unit(kind, sizes[name]) for name in names for kind, sizes in SIZES.items() if name in sizes), None)


def _count(word: str) -> Unit:
    prefix, rest = word[:1].upper(), thing_of(word[1:].strip())
    if prefix in PREFIXES and thing_of(word) not in WORK and (rest in WORK or not word[1:2].strip()):
        return Unit("count", PREFIXES[prefix], rest)
    return Unit("count", 1, thing_of(word))


def thing_of(word: str) -> str:
    """One name for tok, token and Tokens."""
    word = word.lower()
    singular = re.sub("s$", "", word)
    return WORK.get(word) or WORK.get(singular, singular)


def ratio(unit: str, other: str) -> Optional[float]:
    """How many of the other make one of the unit. None if they measure different things."""
    one, two = read_unit(unit), read_unit(other)
    if not one or not two:
        return 1 if unit.strip().casefold() == other.strip().casefold() else None
    same_thing = one.thing == two.thing or not one.thing or not two.thing
    return one.size / two.size if same_thing and (one.kind, one.is_rate) == (two.kind, two.is_rate) else None


def scaled(number: float, factor: float) -> float:
    # Without rounding, 4.1 ms would be a little less than 4,100,000 ns.
    return number if factor == 1 else float("{:.12g}".format(number * factor))


def is_time(unit: str) -> bool:
    """Also the time for each of something, such as ms/frame."""
    read = read_unit(unit)
    return bool(read and read.kind == "time")


def is_rate(unit: str) -> bool:
    read = read_unit(unit)
    return bool(read and read.is_rate)
