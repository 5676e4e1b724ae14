# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds a job's own figures in what its program and its load printed and wrote."""

import json
import math
import os
import re
import statistics
from typing import Dict, List, NamedTuple, Optional, Tuple

from .._files import MIB
from .._records.figure import Figure
from .._records.finding import Finding, Refusal, finding
from .deadlines import Deadline
from .patterns import matches

_MAX_FILE_BYTES = 32 * MIB
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")


class Sources(NamedTuple):
    program: str
    load: str
    # The paths of the files that were written meanwhile, by their names in the working folder.
    files: Dict[str, str]


def find_figures(
    figures: Dict[str, Figure], sources: Sources, deadline: Optional[Deadline] = None
) -> Tuple[Dict[str, float], Dict[str, Finding]]:
    """The values, and why each other is missing. Those that count a range wait for the report."""
    values, missing = {}, {}
    for name, figure in figures.items():
        try:
            if not figure["nvtx"]:
                if deadline:
                    deadline.check()
                numbers = _in_output(figure, sources) if figure["pattern"] else _in_file(figure, sources.files)
                values[name] = statistics.median(numbers)
        except Refusal as refusal:
            missing[name] = refusal.findings[0]
            missing[name]["message"] = "The figure {} was not found. {}".format(name, refusal)
    return values, missing


def _in_output(figure: Figure, sources: Sources) -> List[float]:
    texts = [getattr(sources, name) for name in ("program", "load") if figure["source"] in ("", name)]
    found = [match for text in texts for match in matches(figure["pattern"], text)]
    numbers = [number for number in map(_number, found) if number is not None]
    if numbers:
        return numbers
    if found:
        raise _missing("Its pattern matches {!r}, which is no number.".format(found[0][:80]))
    raise _missing("No output matches {!r}.".format(figure["pattern"]))


def _in_file(figure: Figure, files: Dict[str, str]) -> List[float]:
    name, key = figure["file"], figure["key"]
    if name not in files:
        raise _missing("{} was not written during this repeat.".format(name))
    path = files[name]
    if not os.path.isfile(path):
        raise _missing("{} was written, and could not be copied into the result.".format(name))
    if os.path.getsize(path) > _MAX_FILE_BYTES:
        raise _missing("{} is larger than {} MiB.".format(name, _MAX_FILE_BYTES // MIB))
    try:
        with open(path, "rb") as stream:
            value = _at(json.loads(stream.read()), key, name)
    except (ValueError, RecursionError) as error:
        raise _missing("{} is not JSON: {}.".format(name, error)) from None
    items = value if isinstance(value, list) else [value]
    numbers = [number for number in map(_number, items) if number is not None]
    if not numbers or len(numbers) < len(items):
        raise _missing("In {}, {} is neither a number nor a list of numbers.".format(name, key))
    return numbers


def _at(value: object, key: str, file: str) -> object:
    """A dot leads into a mapping or a list, unless it is part of a name."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    inside = value if isinstance(value, dict) else {}
    if key in inside:
        return inside[key]
    above = max((name for name in inside if key.startswith(name + ".")), key=len, default=None)
    if above is None:
        raise _missing("{} has no key {!r}; it has: {}.".format(file, key, ", ".join(list(inside)[:10]) or "none"))
    return _at(inside[above], key[len(above) + 1 :], file)


def _number(value: object) -> Optional[float]:
    # [0-9.]+ also takes the full stop of a sentence.
    text = str(value).strip().rstrip(".,")
    try:
        number = float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _missing(message: str) -> Refusal:
    return Refusal(finding("figure_missing", message))
