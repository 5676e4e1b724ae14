# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a name says that its value is a secret."""

import functools
import re

# The name leaves no doubt; or it is also an everyday word, as in `render pass=shadow`, and the value decides.
SURE, VAGUE = "sure", "vague"

# Every name that counts holds one of these.
STEMS = ("token", "secret", "pass", "pw", "psk", "key", "cred", "auth", "cookie", "sig")

_SURE_WORD = (
    r".*(secrets?|passw(or)?ds?|passphrase|passcode|credentials?|cookie|(api|access|private)key)|.+token|creds?|"
    r"authorization|psk"
)
_VAGUE_WORDS = ("token", "key", "pass", "pwd", "pw", "auth", "sig")
# Before a vague word, these make it sure.
_OWNERS = (
    r"api|access|secret|private|licen[cs]e|auth|oauth|ssh|signing|encryption|master|app|client|account|model|user|"
    r"admin|root|db|smtp|mqtt|wifi|proxy|login|session|refresh|bearer|security|subscription|bot|hf|ngc|github|gitlab"
)
# A name that ends so says something about a secret, and one that has the others is a switch or a model's token.
_ABOUT = r"file|path|dir|sock|url|name|type|ids?|count|size|len|length|limit|stdin|env|[mun]s|latency|time|rate"
_SWITCHES = ("no", "ask", "use", "max", "min", "num")
_OF_A_MODEL = {"per", "first", "eos", "bos", "pad"}

_END = r"[,;.)}\]]*"
_STATE = r"(?i)([-+]?\d{1,5}([.,]\d+)?[a-zµ%/]{0,3}|true|false|yes|no|on|off|none|null|\*+(\[\d+\])?)" + _END
_QUANTITY = r"[-+]?\d{1,12}([.,]\d+)?([eE][-+]?\d+)?[a-zµ%/]{0,3}"
_WORD = r"([a-z]{1,14}([1-3]d)?|[A-Z]{1,14}|([A-Z][a-z]{2,13}){1,3})"
_EVERYDAY = r"({}|{}(_{}){{0,3}}(_\d{{1,3}})?){}".format(_QUANTITY, _WORD, _WORD, _END)


@functools.lru_cache(1024)
def certainty(name: str, before_colon: bool = False) -> str:
    """HF_TOKEN, --api-key and dbPassword are sure. --max-tokens, --tokenizer and --key-file are neither."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[0] in _SWITCHES or re.fullmatch(_ABOUT, words[-1]) or name in ("PWD", "OLDPWD"):
        return ""
    counted = words[-1:] if before_colon else words
    if any(re.fullmatch(_SURE_WORD, word) for word in counted):
        return SURE
    pairs = list(zip(words, words[1:]))[0 if name.isupper() else -1 :]
    if any(word in _VAGUE_WORDS and re.fullmatch(_OWNERS, owner) for owner, word in pairs):
        return SURE
    if not before_colon and words[-1] in ("pwd", "pw"):
        return SURE
    if "token" in counted and not _OF_A_MODEL & set(words):
        return SURE if words[-1] == "token" and (name.isupper() or name.startswith("-")) else VAGUE
    # Before a colon, the others are ordinary output: "PASS: test_one", "key: frame17".
    if before_colon or "token" in words:
        return ""
    return VAGUE if words[-1] in _VAGUE_WORDS else ""


def is_state(name: str, value: str) -> bool:
    """A switch's state, a small quantity or a mask. A password may well be a short number."""
    is_pin = re.match(r"\d\w{3}", value) and re.search(r"(?i)pass|pw", name)
    return not value or (not is_pin and bool(re.fullmatch(_STATE, value)))


def is_secret(name: str, value: str, how_sure: str = "") -> bool:
    how_sure = how_sure or certainty(name)
    if not how_sure or is_state(name, value):
        return False
    return how_sure == SURE or not re.fullmatch(_EVERYDAY, value)


def is_secret_label(name: str, value: str) -> bool:
    """For a name that the user chose, as of a label or an axis: deploy_token marks a secret, and pass does not."""
    return SURE in (certainty(name), certainty(name.upper())) and is_secret(name, value)
