# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turns a tool's output into findings."""

import codecs
import itertools
import os
import re
from typing import Dict, Iterable, Iterator, List, Match

from .._records.finding import Finding, errors, finding
from .loader_signatures import LOADER
from .signature import Signature
from .signatures import CONSEQUENCES, SPECIFIC, VAGUE

LOG_END_BYTES = 256 * 1024
_MATCHES_PER_SIGNATURE = 5
_QUOTED_CHARACTERS = 400
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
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
    """A finding for each kind of failure that the text shows, causes first."""
    text = _COLOUR_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    found = [_with_lost_capabilities(item) for item in _search(LOADER, text)]
    found += _search(SPECIFIC, text)
    if not errors(found):
        found += itertools.islice(_search(VAGUE, text), 1)
    found += _search(CONSEQUENCES, text)
    return found


def read_log(path: str, end_bytes: int = LOG_END_BYTES) -> str:
    """A log, or both ends of a long one, which is where tools report failures. A missing log is empty."""
    try:
        with open(path, "rb") as stream:
            head = stream.read(end_bytes)
            tail_start = os.fstat(stream.fileno()).st_size - end_bytes
            stream.seek(max(tail_start, len(head)))
            tail = stream.read(end_bytes)
    except FileNotFoundError:
        return ""
    # PowerShell redirects output as UTF-16.
    encoding = "utf-16-le" if head.startswith(codecs.BOM_UTF16_LE) else "utf-8"
    gap = "\n".encode(encoding) if tail_start > end_bytes else b""
    return (head + gap + tail).decode(encoding, "replace").lstrip("\ufeff")


def _search(signatures: Iterable[Signature], text: str) -> Iterator[Finding]:
    for signature in signatures:
        said = set()
        for match in itertools.islice(re.finditer(signature.pattern, text, re.IGNORECASE), _MATCHES_PER_SIGNATURE):
            item = _finding(signature, match)
            if item["message"] not in said:
                said.add(item["message"])
                yield item


def _finding(signature: Signature, match: Match[str]) -> Finding:
    before = match.string[max(0, match.start() - _QUOTED_CHARACTERS) : match.start()].rpartition("\n")[2]
    after = match.string[match.end() : match.end() + _QUOTED_CHARACTERS].partition("\n")[0]
    blamed = _BLAMED_FILE.search(before)
    details: Dict[str, str] = {"file": blamed.group(1) if blamed else "A program"}
    # A pattern cannot use a group's name twice, so a second wording adds an underscore to it.
    details.update({name.rstrip("_"): value for name, value in match.groupdict().items() if value})
    return finding(
        signature.code,
        signature.message.format(**details),
        severity=signature.severity,
        blocks=signature.blocks,
        evidence=(before + match.group() + after).strip(),
        remedy=signature.remedy and signature.remedy.format(**details),
    )


def _with_lost_capabilities(item: Finding) -> Finding:
    item["blocks"] = sorted(capability for name, capability in _SERVED_BY.items() if name in item["message"])
    return item
