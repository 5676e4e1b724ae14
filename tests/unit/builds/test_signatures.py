"""The signature check against what the real gpg writes."""

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._sources.openpgp import binary, is_signed, signed_text
from tests.support.packaging import Signer

TEXT = b"Origin: test\n-dashed line\n\nSHA256:\n 00 1 Packages\n"


@pytest.mark.parametrize("algorithm", ["rsa2048", "ed25519", "nistp256"])
def test_only_the_signed_text_under_the_right_key_passes(algorithm):
    signer, stranger = Signer(algorithm), Signer(algorithm, "stranger")
    message, detached = signer.sign(TEXT), signer.sign(TEXT, "--detach-sign")
    for keyring in (signer.public_key, (signer.folder / "public.gpg").read_bytes()):
        assert signed_text(message, keyring) == TEXT
        assert is_signed(TEXT, detached, keyring)
    assert signed_text(message, binary(stranger.public_key) + binary(signer.public_key)) == TEXT
    assert signed_text(message, stranger.public_key) is None
    assert signed_text(message.replace(b" 00 ", b" 01 "), signer.public_key) is None
    assert not is_signed(TEXT + b"\n", detached, signer.public_key)


def test_text_around_the_signed_part_is_never_returned(signer):
    message = signer.sign(TEXT)
    assert signed_text(b"Origin: evil\n" + message, signer.public_key) is None
    assert signed_text(message + b"\nOrigin: evil\n", signer.public_key) == TEXT


def test_a_key_saved_on_windows(signer):
    assert signed_text(signer.sign(TEXT), b"\xef\xbb\xbf" + signer.public_key.replace(b"\n", b"\r\n")) == TEXT


def test_sha1_is_not_accepted(signer):
    assert signed_text(signer.sign(TEXT, "--digest-algo=SHA1", "--clearsign"), signer.public_key) is None


def test_no_truncated_or_altered_signature_passes_or_raises(signer):
    signature, key = signer.sign(TEXT, "--detach-sign"), binary(signer.public_key)
    for length in range(len(signature)):
        assert not is_signed(TEXT, signature[:length], key)
    for at in (*range(3, 12), *range(len(signature) - 8, len(signature))):
        assert not is_signed(TEXT, signature[:at] + bytes([signature[at] ^ 1]) + signature[at + 1 :], key)
    for length in range(0, 260, 7):
        assert not is_signed(TEXT, signature, key[:length])
