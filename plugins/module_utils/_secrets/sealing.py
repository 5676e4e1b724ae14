# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hides part of a call's answer, which Ansible prints at -vvv. The key comes in the request, which it does not."""

import base64
import hashlib
import json
from typing import Any


def sealed(document: Any, key: str) -> str:
    """Each key may seal only one document."""
    return base64.b64encode(_mixed(json.dumps(document).encode(), key)).decode()


def unsealed(text: str, key: str) -> Any:
    return json.loads(_mixed(base64.b64decode(text), key))


def _mixed(data: bytes, key: str) -> bytes:
    pad = hashlib.shake_256(key.encode()).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(pad, "big")).to_bytes(len(data), "big")
