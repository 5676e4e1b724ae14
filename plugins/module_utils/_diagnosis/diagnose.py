# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns a tool's output into findings."""

import codecs
import itertools
import os
import re
from typing import Dict, Iterable, Iterator, List, Match

from .._formats.text import as_shown, open_text
from .._records.finding import Finding, errors, finding
from .._wording import end_of, start_of
from .neighbour_signatures import NEIGHBOURS, OTHER_COMMAND
from .packages import advice_for
from .signatures import CONSEQUENCES, LOADER, SAMPLING, SPECIFIC, VAGUE, Signature

LOG_END_BYTES = 256 * 1024
_MATCHES_PER_SIGNATURE = 5
_QUOTED_CHARACTERS = 400
_BLAMED_FILE = re.compile(r"([\w.+-]+): $")
# What is lost when a file with this in its name does not load.
_SERVED_BY = {
    "libonnxruntime": "dl_onnxruntime",
    "libnvinfer": "dl_tensorrt",
    "QdstrmImporter": "report_import",
    "libToolsInjectionProxy": "osrt_trace",
    "libcupti": "cuda_trace",
}


def diagnose(text: str) -> List[Finding]:
    """A finding for each kind of failure that the text shows, reasons first."""
    return reasons_in(text) + consequences_in(text)


def reasons_in(text: str) -> List[Finding]:
    text = _plain(text)
    found = [_with_lost_capabilities(item) for item in _search(LOADER, text)]
    found += _search((*NEIGHBOURS, *SPECIFIC, *SAMPLING), text)
    if not errors(found):
        found += itertools.islice(_search(VAGUE, text), 1)
    return found


def consequences_in(text: str) -> List[Finding]:
    return list(_search((OTHER_COMMAND, *CONSEQUENCES), _plain(text)))


def read_log(path: str, end_bytes: int = LOG_END_BYTES) -> str:
    """A log, or both ends of a long one, which is where tools report failures. A missing log is empty."""
    try:
        with open_text(path) as stream:
            decode = codecs.getincrementaldecoder(stream.encoding)("replace").decode
            head = stream.buffer.read(end_bytes)
            # Not in the middle of a UTF-16 character.
            tail_start = (os.fstat(stream.fileno()).st_size - end_bytes + 1) // 2 * 2
            stream.buffer.seek(max(tail_start, len(head)))
            tail = stream.buffer.read(end_bytes)
    except FileNotFoundError:
        return ""
    return decode(head) + ("\n" if tail_start > end_bytes else "") + decode(tail, True)


def _plain(text: str) -> str:
    return as_shown(text).replace("\xa0", " ")


def _matches(pattern: str, lowered: str) -> Iterator[Match[str]]:
    """Lowering both sides is several times as fast as re.IGNORECASE, which counts on a small board."""
    pattern = re.sub(r"(?<!\\)(?<!\(\?)[A-Z]", lambda capital: capital.group().lower(), pattern)
    return re.finditer(pattern.replace(" ", r"(?:\s{1,80})"), lowered)


def _search(signatures: Iterable[Signature], text: str) -> Iterator[Finding]:
    # Only ASCII, so that each character keeps its place.
    lowered = text.encode("utf-8", "replace").lower().decode()
    said = set()
    for signature in signatures:
        matches = list(itertools.islice(_matches(signature.pattern, lowered), _MATCHES_PER_SIGNATURE))
        if matches and signature.unless and any(_matches(signature.unless, lowered)):
            continue
        for match in matches:
            item = _finding(signature, text, match)
            # Two signatures match the loader's line about a missing library.
            subject = match.groupdict().get("library") or item["message"]
            if subject not in said:
                said.add(subject)
                yield item


def _finding(signature: Signature, text: str, match: Match[str]) -> Finding:
    start, end = match.span()
    before = end_of(text[max(0, start - _QUOTED_CHARACTERS - 1) : start].rpartition("\n")[2], _QUOTED_CHARACTERS)
    after = start_of(text[end : end + _QUOTED_CHARACTERS + 1].partition("\n")[0], _QUOTED_CHARACTERS)
    blamed = _BLAMED_FILE.search(before)
    details: Dict[str, str] = {"file": blamed.group(1) if blamed else "A program"}
    # A pattern cannot use a group's name twice, so a second wording adds an underscore to it.
    details.update({name.rstrip("_"): text[slice(*match.span(name))] for name in match.groupdict() if match[name]})
    if "library" in details:
        details["get_library"] = advice_for(details["library"])
    return finding(
        signature.code,
        signature.message.format(**details),
        severity=signature.severity,
        blocks=signature.blocks,
        evidence=(before + text[start:end] + after).strip(),
        remedy=signature.remedy and signature.remedy.format(**details),
    )


def _with_lost_capabilities(item: Finding) -> Finding:
    item["blocks"] = sorted(capability for name, capability in _SERVED_BY.items() if name in item["message"])
    return item
