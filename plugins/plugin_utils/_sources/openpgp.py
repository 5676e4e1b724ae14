# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks the OpenPGP signature of an apt index, so that no controller needs gpg.

It reads version 4 packets (RFC 4880) and leaves the mathematics to `cryptography`, which ansible-core depends on.
As with gpgv, every key in the keyring is trusted for as long as it is there.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

_SIGNATURE, _KEY, _SUBKEY = 2, 6, 14
_RSA, _ECDSA, _EDDSA = (1, 3), 19, 22
_OF_BINARY, _OF_TEXT = 0, 1
# MD5 and SHA-1 are left out, as apt leaves them out.
_HASHES: dict[int, type[hashes.HashAlgorithm]] = {
    8: hashes.SHA256,
    9: hashes.SHA384,
    10: hashes.SHA512,
    11: hashes.SHA224,
}
_CURVES: dict[str, type[ec.EllipticCurve]] = {
    "2a8648ce3d030107": ec.SECP256R1,
    "2b81040022": ec.SECP384R1,
    "2b81040023": ec.SECP521R1,
}
_MIN_RSA_BITS = 2048
_CLEARSIGNED = re.compile(
    rb"\A-----BEGIN PGP SIGNED MESSAGE-----\n(?:[^\n]+\n)*\n(.*?)\n(-----BEGIN PGP SIGNATURE-----\n.*)\Z", re.DOTALL
)
_ARMOUR = re.compile(rb"-----BEGIN PGP [A-Z ]+-----\n(?:[^\n:]+:[^\n]*\n)*(.*?)\n(?:=\S{4}\s*\n)?-----END", re.DOTALL)


def signed_text(message: bytes, keyring: bytes) -> bytes | None:
    """The text of a clearsigned message, if a key of the keyring signed it. Nothing outside that text is returned."""
    match = _CLEARSIGNED.match(message.replace(b"\r\n", b"\n"))
    if not match:
        return None
    lines = [line.removeprefix(b"- ").rstrip(b" \t") for line in match[1].split(b"\n")]
    return b"\n".join(lines) + b"\n" if is_signed(b"\r\n".join(lines), match[2], keyring) else None


def is_signed(content: bytes, signatures: bytes, keyring: bytes) -> bool:
    keys = [body for tag, body in _packets(keyring) if tag in (_KEY, _SUBKEY) and body[:1] == b"\4"]
    signed = (body for tag, body in _packets(signatures) if tag == _SIGNATURE and body[:1] == b"\4")
    return any(_verifies(content, signature, key) for signature in signed for key in keys)


def binary(keys: bytes) -> bytes:
    """Packets as they are, or out of their armour."""
    if keys[:1] >= b"\x80" and not keys.startswith(b"\xef\xbb\xbf"):
        return keys
    try:
        return b"".join(base64.b64decode(block) for block in _ARMOUR.findall(keys.replace(b"\r\n", b"\n")))
    except ValueError:
        return b""


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each packet's tag and body, up to the first that is not well formed."""
    data, at = binary(data), 0
    while at + 1 < len(data) and data[at] & 0x80:
        header, first = data[at : at + 6], data[at + 1]
        if not header[0] & 0x40:
            width = 1 << (header[0] & 3)
            tag, start, length = header[0] >> 2 & 15, 1 + width, _number(header[1 : 1 + width])
        elif first < 192:
            tag, start, length = header[0] & 63, 2, first
        elif first < 224:
            tag, start, length = header[0] & 63, 3, (first - 192 << 8) + _number(header[2:3]) + 192
        elif first == 255:
            tag, start, length = header[0] & 63, 6, _number(header[2:6])
        else:
            return
        yield tag, data[at + start : at + start + length]
        at += start + length


def _verifies(content: bytes, signature: bytes, key: bytes) -> bool:
    if len(signature) < 6 or len(key) < 7:
        return False
    kind, algorithm, hash_id = signature[1:4]
    if kind not in (_OF_BINARY, _OF_TEXT) or algorithm != key[5] or hash_id not in _HASHES:
        return False
    hashed_end = 6 + _number(signature[4:6])
    unhashed_end = hashed_end + 2 + _number(signature[hashed_end : hashed_end + 2])
    digest = hashes.Hash(_HASHES[hash_id]())
    digest.update(re.sub(rb"\r?\n", b"\r\n", content) if kind == _OF_TEXT else content)
    digest.update(signature[:hashed_end] + b"\4\xff" + hashed_end.to_bytes(4, "big"))
    try:
        _check(digest.finalize(), _HASHES[hash_id](), _integers(signature[unhashed_end + 2 :]), key)
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):  # The last is for numbers that make no key.
        return False
    return True


def _check(digest: bytes, algorithm: hashes.HashAlgorithm, signature: list[bytes], key: bytes) -> None:
    """Raises unless the signature is the key's."""
    if key[5] in _RSA:
        modulus, exponent = _integers(key[6:])
        public = rsa.RSAPublicNumbers(_number(exponent), _number(modulus)).public_key()
        if public.key_size < _MIN_RSA_BITS:
            raise InvalidSignature
        public.verify(signature[0].rjust(len(modulus), b"\0"), digest, padding.PKCS1v15(), utils.Prehashed(algorithm))
        return
    curve, point = key[7 : 7 + key[6]], _integers(key[7 + key[6] :])[0]
    if key[5] == _EDDSA:
        halves = signature[0].rjust(32, b"\0") + signature[1].rjust(32, b"\0")
        ed25519.Ed25519PublicKey.from_public_bytes(point[1:]).verify(halves, digest)
    elif key[5] == _ECDSA and curve.hex() in _CURVES:
        encoded = utils.encode_dss_signature(_number(signature[0]), _number(signature[1]))
        on_curve = ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[curve.hex()](), point)
        on_curve.verify(encoded, digest, ec.ECDSA(utils.Prehashed(algorithm)))
    else:
        raise InvalidSignature


def _integers(data: bytes) -> list[bytes]:
    """The first two of a run of integers, each behind its length in bits. One that is missing is empty."""
    found = []
    for _ in range(2):
        end = 2 + (_number(data[:2]) + 7) // 8
        found.append(data[2:end])
        data = data[end:]
    return found


def _number(data: bytes) -> int:
    return int.from_bytes(data, "big")
