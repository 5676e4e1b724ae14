# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Downloads that retry and resume. Ansible's open_url brings the proxy settings and ~/.netrc."""

from __future__ import annotations

import errno
import http.client
import ipaddress
import re
import shutil
import socket
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment

from ansible.module_utils import urls

from ...module_utils._files import MIB, sha256_of
from ...module_utils._records.finding import Refusal, finding
from .._config.sources import is_url, portable

Result = TypeVar("Result")
Progress = Callable[[int, int], None]

MAX_DOWNLOAD_BYTES = 8 * 1024 * MIB
MAX_INDEX_BYTES = 256 * MIB
RETRY_PAUSES_S = (0.5, 1.0, 2.0)
_TIMEOUT_S = 60
_WORTH_RETRYING = (408, 416, 425, 429, 500, 502, 503, 504)


class NotFound(Refusal):
    """The server answered, and has no such file."""


def read(address: str) -> bytes:
    """A small file, such as an index or a key."""
    if not is_url(address):
        with _local(address).open("rb") as stream:
            return _within_limit(stream.read(MAX_INDEX_BYTES + 1), address)

    def attempt() -> bytes:
        with _open(address) as response:
            content: bytes = _within_limit(response.read(MAX_INDEX_BYTES + 1), address)
            if len(content) < _length(response):
                raise http.client.IncompleteRead(content)
            return content

    return _retrying(attempt, address, lambda: 0)


def download(address: str, sha256: str, destination: Path, progress: Progress) -> None:
    """The destination appears only once its checksum is right. A partial file is continued, in a later run too."""
    partial = destination.with_name(destination.name + ".part")
    resumed = partial.exists()
    if is_url(address):
        _retrying(lambda: _continue(address, partial, progress), address, lambda: _size(partial))
    else:
        shutil.copyfile(_local(address), partial)
    found = sha256_of(str(partial))
    if found == sha256:
        partial.replace(destination)
        return
    partial.unlink()
    if not resumed:
        raise Refusal(finding("checksum_mismatch", f"{portable(address)} has SHA-256 {found}, not {sha256}."))
    # What an earlier run left may have been the faulty part.
    download(address, sha256, destination, progress)


def is_trusted(address: str) -> bool:
    """Whether nobody on the way can alter what is read from there."""
    if not address.startswith("http://"):
        return True
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _continue(address: str, partial: Path, progress: Progress) -> None:
    held = _size(partial)
    try:
        response = _open(address, {"Range": f"bytes={held}-"} if held else {})
    except HTTPError as error:
        if error.code == 416:
            partial.unlink(missing_ok=True)
        raise
    with response:
        if response.status != 206:
            held = 0
        total = held + _length(response) if _length(response) else 0
        with partial.open("ab" if held else "wb") as stream:
            while max(held, total) <= MAX_DOWNLOAD_BYTES and (block := response.read(MIB)):
                held += stream.write(block)
                progress(held, total)
    if max(held, total) > MAX_DOWNLOAD_BYTES:
        partial.unlink()
        raise _too_large(address, MAX_DOWNLOAD_BYTES)
    if held < total:
        raise ConnectionError(f"the connection closed after {held} of {total} bytes")


def _retrying(attempt: Callable[[], Result], address: str, bytes_held: Callable[[], int]) -> Result:
    """Gives up after a few attempts in a row that got no further."""
    furthest, failures = bytes_held(), 0
    while True:
        try:
            return attempt()
        except (OSError, http.client.HTTPException, urls.ConnectionError) as error:
            if _is_about_the_disk(error):
                raise
            if bytes_held() > furthest:
                furthest, failures = bytes_held(), 0
            if failures == len(RETRY_PAUSES_S) or not _may_pass(error):
                raise _failure(address, error) from None
            time.sleep(RETRY_PAUSES_S[failures])
            failures += 1


def _is_about_the_disk(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


def _may_pass(error: Exception) -> bool:
    if isinstance(error, HTTPError):
        return error.code in _WORTH_RETRYING
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, socket.gaierror):
        return reason.errno == socket.EAI_AGAIN
    return not isinstance(reason, (ssl.SSLCertVerificationError, http.client.InvalidURL))


def _failure(address: str, error: Exception) -> Refusal:
    reason = error.reason if isinstance(error, URLError) and not isinstance(error, HTTPError) else error
    item = finding("download_failed", f"{portable(address)}: {without_secrets(str(reason), address)}.")
    # Some storage services answer 403 for a file that is not there.
    return NotFound(item) if isinstance(error, HTTPError) and error.code in (403, 404, 410) else Refusal(item)


def without_secrets(text: str, address: str) -> str:
    """Another library's message, less the credentials that it may quote."""
    text = re.sub(r"\w+://\S+", lambda url: portable(url[0]), text)
    parts = urlsplit(address)
    for secret in filter(None, (parts.password, parts.query)):
        text = text.replace(secret, "***")
    return text


def _open(address: str, headers: dict[str, str] | None = None) -> Any:
    parts = urlsplit(address)
    response = urls.open_url(
        parts._replace(netloc=parts.netloc.rpartition("@")[2], path=parts.path.replace(" ", "%20")).geturl(),
        headers=headers,
        timeout=_TIMEOUT_S,
        # With no proxy in the environment, urllib asks macOS for its own, and that kills a forked worker.
        use_proxy=bool(getproxies_environment()),
        url_username=unquote(parts.username or "") or None,
        url_password=unquote(parts.password or ""),
        force_basic_auth=bool(parts.username),
        unredirected_headers=["Authorization"],
        http_agent="boardlab.nsight",
        decompress=False,
    )
    if parts.scheme == "https" and not is_trusted(response.url):
        response.close()
        raise Refusal(finding("download_failed", f"{portable(address)} redirects to plain http."))
    return response


def _local(address: str) -> Path:
    if not Path(address).is_file():
        raise NotFound(finding("download_failed", f"{address} does not exist.", remedy="Check the path."))
    return Path(address)


def _length(response: Any) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else 0


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _within_limit(content: bytes, address: str) -> bytes:
    if len(content) > MAX_INDEX_BYTES:
        raise _too_large(address, MAX_INDEX_BYTES)
    return content


def _too_large(address: str, limit: int) -> Refusal:
    return Refusal(finding("bad_archive", f"{portable(address)} is larger than the limit of {limit // MIB} MiB."))
