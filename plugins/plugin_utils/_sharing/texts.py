# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Masked copies of text files."""

from __future__ import annotations

import html
import json
import re
from pathlib import Path

from ...module_utils._files import MIB
from ...module_utils._secrets.known import Secrets
from ...module_utils._secrets.named import MASK, with_masks

LARGEST_TEXT = 256 * MIB
# The collection's own documents, whose keys and numbers must stay as they are.
_DOCUMENTS = ("manifest.json", "run.json", "summary.json", "timeline.json", "inspection.json", "doctor.json")
# Their names must stay those of the summary's rows.
_TABLES = ("stacks.folded", "telemetry.csv")
_NOT_TEXT = bytes({*range(32)} - {*b"\a\b\t\n\v\f\r\x1b"})
_COLOUR = r"\x1b\[[0-9;?]{0,20}[A-Za-z]"


def copy_masked(source: Path, target: Path, secrets: Secrets) -> int:
    """Returns how many places were masked. Raises ValueError for a file that is not text."""
    if source.stat().st_size > LARGEST_TEXT:
        raise ValueError(f"it is larger than {LARGEST_TEXT // MIB} MiB, and is not a report")
    content = source.read_bytes()
    text = _decoded(content)
    masked = _masked(text, source.name, secrets)
    # A file with nothing to mask stays as it was, to the byte.
    target.write_bytes(content if masked == text else masked.encode("utf-8", "surrogateescape"))
    return 0 if masked == text else max(masked.count(MASK) - text.count(MASK), 1)


def _decoded(content: bytes) -> str:
    # PowerShell writes UTF-16, with a mark.
    encoding = json.detect_encoding(content[:4].replace(b"\0", b" "))
    if not encoding.startswith("utf-8"):
        content = content.decode(encoding).encode()
    # A log may have a stray byte, or the NULs that a power cut leaves. Packed data has such bytes all over.
    solid = re.sub(rb"\0{16,}", b"", content)
    if len(solid) - len(solid.translate(None, _NOT_TEXT)) > max(len(solid) // 100, 1):
        raise ValueError("it is neither text nor a report, so it cannot be searched")
    return content.decode("utf-8-sig", "surrogateescape")


def _masked(text: str, name: str, secrets: Secrets) -> str:
    if name in _DOCUMENTS:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            return secrets.mask(text)
        # Other programs write files of these names too.
        if isinstance(document, dict) and document.keys() & {"format", "traceEvents"}:
            masked = (
                secrets.mask_document(document)
                if name != "timeline.json" or any(secrets.spans(text, False))
                else document
            )
            return text if masked == document else json.dumps(masked, indent=None if len(text) > MIB else 1)
    if name.endswith((".html", ".xml")):
        text = re.sub(r"(?<=>)[^<]+", lambda between: _masked_markup(between[0], secrets), text)
        return with_masks(text, secrets.exact_spans(text))
    # Colours may come between a name and its value.
    plain = re.sub(_COLOUR, "", text)
    masked = secrets.mask(plain, prose=name not in _TABLES)
    return text if masked == plain else str(masked)


def _masked_markup(escaped: str, secrets: Secrets) -> str:
    text = html.unescape(escaped)
    masked = secrets.mask(text, prose=False)
    return escaped if masked == text else html.escape(masked)
