# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the secrets that a text itself marks as such: by a name before them, or by their form."""

import re
from typing import AnyStr, Dict, Iterable, Iterator, List, Optional, Tuple

from .names import STEMS, SURE, VAGUE, certainty, is_secret

MASK = "***"
Span = Tuple[int, int]

_LONGEST_NAME, _LONGEST_PAIR = 60, 500
_NAME_START = re.compile(r"(?i)(?:\b(?:api|access|secret|licen[cs]e|private|auth) )?[a-z0-9_.-]*\Z")
_NAME_END = re.compile(r"[A-Za-z0-9_.-]{0,60}")
_QUOTE = r"""(?:\\?["']|&quot;|&#3[49];|&#x27;)"""
_JOINT = re.compile(
    # A name that is itself a value, as in {"name": "API_TOKEN", "value": "..."}, in JSON, YAML or XML.
    r"(?:{q}?,?\s{{1,80}}{q}?[Vv]alue{q}? ?[:=] ?|{q},{q}[Vv]alue{q}:|</\w+>\s{{0,80}}<value>)"
    r"|{q}?\]?(?: ?:=| {{0,40}}=> ?|=(?!=)(?: {{1,40}}(?![\w-]+=))?| {{1,40}}= {{1,40}}| =(?={q})"
    r"|(?P<colon> {{0,40}}:(?![:/])[ \t]{{0,40}}(?:{below})?))".format(
        q=_QUOTE,
        # In YAML a value may stand on the next line, where no name does.
        below=r"(?:[|>][+-]?\r?\n[ \t]{1,80}|\r?\n[ \t]{1,80}(?=[^\s:#-][^\s:]{0,500}\r?(?:\n|\Z)))",
    )
)
_VALUE_FIRST = re.compile(
    r"""(?i)value["']? ?[:=] ?["']?([^"'\r\n\0]+)["']?,?\s*["']?(?:name|key)["']? ?[:=] ?["']?\Z"""
)
_AFTER_OPTION = re.compile(r"""(?:[ \t]{1,8}|["'],\s{0,40})(?!["']?-)""")
_OPENS_ELEMENT = re.compile(r"""<(\w+:|\w+ (key|name)=["'])?\Z""")
_ELEMENT = re.compile(
    r"\"?(?: [^<>]{0,200})?(?<!/)>\s{0,80}(?:<!\[CDATA\[([^\0]{1,8192}?)\]\]>|([^<\0]*[^<\s\0])\s*</)"
)
_QUOTED = re.compile(
    r"""\[?[bur]?(?:"([^"\\\n\0]*(?:\\.[^"\\\n\0]*)*)"|'([^'\\\n\0]*(?:\\.[^'\\\n\0]*)*)'|\\"([^"\n\0]*?)\\")"""
    r"|(?:&quot;|&#3[49];|&#x27;)((?:[^&\n\0]|&amp;)*)&"
)
# A quote or a bracket ends a word, unless more of the word follows.
_WORD = re.compile(r"""(?:(?:Bearer|Basic|Token) )?["']?([^\s"'<\0]+(?:["'<][A-Za-z0-9][^\s"'<\0]*)*)""")
_PARAMETER = re.compile(r"""[^\s"'<&\0]*""")
_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token) )?")
_REST_OF_LINE = re.compile(r"[^\r\n\0]*")

# Each form, after a piece that is quick to look for. Few are ever needed, so none is compiled as a call starts.
_FORMS = (
    (
        "://",
        r"""://[^\s/:"'\0]{0,200}:(?!\d{1,5}/|x-oauth-basic@)([^\s/\0]{1,500}(?:/[^\s/@:"'\0]{0,50}(?=@))?|[^\s@:"'\0]{1,100})@""",
    ),
    ("://", r"""https?://([^\s/:@"'\0]{1,500})(?::(?:x-oauth-basic)?)?@(?![^\s/\0]{0,500}@)"""),
    (
        "curl",
        r"""curl [^\n\0]{0,300}?(?<= )(?:-[a-zA-Z]{0,5}u ?|--(?:proxy-)?user[ =])["']?[^\s:]{0,99}:([^\s"']+)""",
    ),
    ("mysql", r"""mysql\w{0,9} [^\n\0]{0,200}?(?<= )-p["']?([^\s"']+)"""),
    ("sshpass", r"""sshpass -p ?["']?([^\s"']+)"""),
    ("login", r"""(?:docker|podman) login [^\n\0]{0,200}?(?<= )-p ?["']?([^\s"']+)"""),
    ("earer ", r"earer ([A-Za-z0-9._~+/=-]{12,})"),
    ("PRIVATE KEY", r"BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----([^-\0]+(?:-(?!----)[^-\0]*)*)"),
    ("eyJ", r"(eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{2,}\.[\w.-]*)"),
    *(
        (start, "({}(?<![A-Za-z0-9]{})[A-Za-z0-9_-]{{30,}})".format(start, start))
        for start in ("ghp_", "github_pat_", "nvapi-", "sk-")
    ),
    ("glpat-", r"(glpat-[A-Za-z0-9_-]{20,})"),
    ("hf_", r"(hf_[A-Za-z0-9]{30,})"),
    ("AKIA", r"(AKIA[A-Z0-9]{16})"),
)
# A text that has none of these, in any case, marks no secret.
SIGNS = [sign.lower().encode() for sign in {*STEMS, *(piece for piece, _ in _FORMS)}]


def named_spans(text: str) -> Iterator[Span]:
    # Lowering can change the length of what is not ASCII.
    lowered = text.encode("ascii", "replace").lower()
    for stem in STEMS:
        place = lowered.find(stem.encode())
        while place >= 0:
            span = _marked_at(text, place)
            if span:
                yield span
            place = lowered.find(stem.encode(), max(place + 1, span[1] if span else 0))
    for piece, form in _FORMS:
        if piece in text:
            yield from (match.span(1) for match in re.finditer(form, text) if not match.group(1).startswith(MASK))


def _marked_at(text: str, place: int) -> Optional[Span]:
    """The secret that the name around this place marks."""
    end = _end_of(_NAME_END.match(text, place))
    joint = _JOINT.match(text, end)
    if not joint and text[end : end + 1] not in tuple(" \t\r\n>\"'"):
        return None
    before = _NAME_START.search(text, max(place - _LONGEST_NAME, 0), place)
    start = before.start() if before else place
    name, colon = text[start:end], bool(joint and joint.group("colon"))
    how_sure = certainty(name, colon)
    if _is_parameter(text, start) and (how_sure or name.lower().endswith("signature")):
        how_sure = SURE
    if not how_sure:
        return None
    if not joint and _OPENS_ELEMENT.search(text, max(start - 40, 0), start):
        element = _ELEMENT.match(text, end)
        span = element.span(element.lastindex or 0) if element else None
    else:
        joint = joint or (_AFTER_OPTION.match(text, end) if name.startswith("-") else None)
        span = value_at(text, start, joint.end(), name if colon else "") if joint else _listed_before(text, start)
    if not span:
        return None
    if how_sure == VAGUE and _is_credential(name.lower(), text[max(start - _LONGEST_NAME, 0) : span[0]]):
        how_sure = SURE
    return _to_line_end(text, start, span) if is_secret(name, text[slice(*span)], how_sure) else None


def _listed_before(text: str, name_start: int) -> Optional[Span]:
    """As in {"value": "...", "name": "API_TOKEN"}."""
    match = _VALUE_FIRST.search(text, max(name_start - _LONGEST_PAIR, 0), name_start)
    return match.span(1) if match else None


def _is_credential(name: str, before_value: str) -> bool:
    """A token in quotes is seldom a stage of a model, and a pass beside a user is no render pass."""
    return bool(
        before_value.endswith(("'", '"')) if name == "token" else name == "pass" and "user" in before_value.lower()
    )


def value_at(text: str, name_start: int, start: int, header: str = "") -> Optional[Span]:
    """The value that starts here, if one does: what is in quotes, a header's or a URL parameter's value, or a word."""
    quoted = _QUOTED.match(text, start)
    if quoted:
        return quoted.span(quoted.lastindex or 0)
    if _is_parameter(text, name_start):
        return start, _end_of(_PARAMETER.match(text, start))
    if text[start : start + 1] in ("{", "[") and text[start - 1] != "=":
        return None
    if header.lower().endswith(("authorization", "cookie")):
        # All the rest of the line, or of the quotes around the header.
        around = text[name_start - 1 : name_start]
        rest = re.compile("[^{}\r\n\0]*".format(around if around in ("'", '"') else "")).match(text, start)
        return _end_of(_SCHEME.match(text, start)), _end_of(rest)
    word = _WORD.match(text, start)
    return word.span(1) if word else None


def _to_line_end(text: str, name_start: int, span: Span) -> Span:
    """A name that opens its line, as in a file of settings, has all the rest as its value."""
    before = text[max(name_start - _LONGEST_NAME, 0) : name_start].rstrip(" \t")
    opens_line = before[-1:] in ("", "\n", "\0") and text[name_start] != "-"
    is_bare = text[span[0] - 1] in " \t=:" and text[span[1] : span[1] + 1] in (" ", "\t")
    return (span[0], _end_of(_REST_OF_LINE.match(text, span[1]))) if opens_line and is_bare else span


def _is_parameter(text: str, name_start: int) -> bool:
    return text.endswith(("?", "&", "&amp;"), 0, name_start)


def _end_of(match: Optional["re.Match[str]"]) -> int:
    """Of a pattern that also matches nothing."""
    return match.end() if match else 0


def occurrences(text: AnyStr, piece: AnyStr) -> Iterator[int]:
    place = text.find(piece)
    while place >= 0:
        yield place
        place = text.find(piece, place + 1)


def merged(spans: Iterable[Span]) -> List[Span]:
    joined: List[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        elif start < end:
            joined.append((start, end))
    return joined


def with_masks(text: str, spans: Iterable[Span], special: Optional[Dict[int, str]] = None) -> str:
    """`special` has the masks that are not the usual one, by where they start."""
    pieces, done = [], 0
    for start, end in merged(spans):
        pieces += [text[done:start], (special or {}).get(start, MASK)]
        done = end
    return "".join([*pieces, text[done:]])


def masked(text: str) -> str:
    return with_masks(text, named_spans(text))
