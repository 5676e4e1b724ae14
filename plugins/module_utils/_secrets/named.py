# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds the secrets that a text itself marks as such: by a name before them, or by their form."""

import re
from typing import AnyStr, Iterable, Iterator, List, Tuple

MASK = "***"
Span = Tuple[int, int]

_STEMS = ("token", "secret", "pass", "pwd", "key", "cred", "auth", "cookie", "sig")
_SECRET_WORD = r".*(token|secrets?|passw(or)?d|passphrase|passcode|credentials?|cookie|(api|access|private)key)|creds?"
# Alone and before a colon, these are ordinary output: "PASS: test_one", "key: value".
_VAGUE_WORDS = ("key", "pass", "pwd", "auth", "sig")
_KINDS_OF_KEY = r"api|access|secret|private|licen[cs]e|auth|ssh|signing|encryption|master|app|client|account|model"
# A name that ends so says something about a secret, and one that starts so is a switch.
_ABOUT = r"file|path|dir|sock|url|name|type|ids?|count|size|len|length|limit|stdin|env|ms|latency|time|rate"
_SWITCHES = ("no", "ask", "use", "max", "min", "num", "per", "eos", "bos", "pad")
_HARMLESS = r"(?i)([-+]?\d{1,5}([.,]\d+)?[a-zµ%/]{0,5}|true|false|yes|no|on|off|none|null|\*+)[,;.)}]*"

_NAME_START = r"[A-Za-z0-9_.-]{0,60}\Z"
_NAME_END = r"[A-Za-z0-9_.-]{0,60}"
_ASSIGNS = r"""\\?["']?(?:=(?!=)| {1,3}= {1,3}|(?P<colon> ?:(?![:/])[ \t]{0,8}))"""
_FOLLOWS = r"""(?:[ \t]{1,8}|["'],\s{0,40})(?!["']?-)"""
_VALUE = r"""(?:(?:Bearer|Basic|Token) )?(?:\\?"([^"\n\0]{1,8192}?)\\?"|'([^'\n\0]{1,8192})'|["']?([^\s"'\0]+))"""
# Each form, after a piece that is quick to look for.
_FORMS = (
    ("://", r"://[^\s/:@\0]{0,200}:([^\s/\0]{1,500})@"),
    ("earer ", r"earer ([A-Za-z0-9._~+/=-]{12,})"),
    ("PRIVATE KEY", r"BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[^-\0]|-(?!----))+)"),
    *(
        (start, "({}(?<![A-Za-z0-9]{})[A-Za-z0-9_-]{{30,}})".format(start, start))
        for start in ("ghp_", "github_pat_", "nvapi-", "sk-")
    ),
    ("glpat-", r"(glpat-[A-Za-z0-9_-]{20,})"),
    ("hf_", r"(hf_[A-Za-z0-9]{30,})"),
    ("AKIA", r"(AKIA[A-Z0-9]{16})"),
)


def sounds_secret(name: str, before_colon: bool = False) -> bool:
    """HF_TOKEN, --api-key and dbPassword do. --max-tokens, --tokenizer and --key-file do not."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[0] in _SWITCHES or re.fullmatch(_ABOUT, words[-1]) or name in ("PWD", "OLDPWD"):
        return False
    if any(re.fullmatch(_SECRET_WORD + "|authorization", word) for word in words[-1 if before_colon else 0 :]):
        return True
    if before_colon:
        return words[-1] == "key" and len(words) > 1 and bool(re.fullmatch(_KINDS_OF_KEY, words[-2]))
    return words[-1] in _VAGUE_WORDS or (name.isupper() and bool(set(words) & set(_VAGUE_WORDS)))


def is_harmless(name: str, value: str) -> bool:
    """A switch's state, or a quantity as in "first token: 35 ms". A password may well be a short number."""
    is_pin = value.isdigit() and len(value) > 3 and re.search(r"(?i)pass|pwd", name)
    return not value or (not is_pin and bool(re.fullmatch(_HARMLESS, value)))


def named_spans(text: str) -> Iterator[Span]:
    # Lowering can change the length of what is not ASCII.
    lowered = text.encode("ascii", "replace").lower()
    for stem in _STEMS:
        done = 0
        for place in occurrences(lowered, stem.encode()):
            for span in _value_after(text, place) if place >= done else ():
                done = span[1]
                yield span
    for piece, form in _FORMS:
        if piece in text:
            yield from (match.span(1) for match in re.finditer(form, text))


def _value_after(text: str, place: int) -> Iterator[Span]:
    before = re.search(_NAME_START, text[max(place - 60, 0) : place])
    after = re.compile(_NAME_END).match(text, place)
    if not (before and after):
        return
    start = place - len(before.group())
    name = text[start : after.end()]
    joint = re.compile(_ASSIGNS).match(text, after.end())
    colon = bool(joint and joint.group("colon"))
    if not joint and name.startswith("-"):
        joint = re.compile(_FOLLOWS).match(text, after.end())
    if joint and sounds_secret(name, colon):
        yield from (span for span in value_at(text, start, joint.end()) if not is_harmless(name, text[slice(*span)]))


def value_at(text: str, name_start: int, start: int) -> Iterator[Span]:
    """The value that starts here, if one does: what is in quotes, a word, or all of a line that its name opens."""
    match = re.compile(_VALUE).match(text, start)
    if not match or (text[start] in "{[" and text[start - 1] != "="):
        return
    begin, end = match.span(match.lastindex or 0)
    before = text[name_start - 1 : name_start] if name_start else "\n"
    if match.lastindex == 3 and before in "?&":
        end = begin + len(match.group(3).partition("&")[0])
    elif (
        match.lastindex == 3
        and before in "\n\0"
        and text[name_start] != "-"
        and not re.fullmatch(_HARMLESS, match.group(3))
    ):
        rest = re.compile(r"[^\r\n\0]*").match(text, end)
        end = rest.end() if rest else end
    yield begin, end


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


def with_masks(text: str, spans: Iterable[Span]) -> str:
    edges = [0, *(edge for span in merged(spans) for edge in span), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2]))


def masked(text: str) -> str:
    return with_masks(text, named_spans(text))
