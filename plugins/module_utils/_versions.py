# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Comparing dotted versions."""

import re
from typing import Optional, Tuple


def version_key(text: Optional[str]) -> Tuple[int, ...]:
    """The leading numbers of a version: 2024.5.4.34-245434855735v0 gives (2024, 5, 4, 34). None gives ()."""
    match = re.match(r"[0-9]{1,18}(\.[0-9]{1,18})*", text or "")
    return tuple(int(part) for part in match.group().split(".")) if match else ()


def version_fits(version: Optional[str], pin: str) -> bool:
    """Whether a version is the pinned one, as far as both go. 2024.5 admits 2024.5.4.34, and not 2024.50."""
    return all(ours == theirs for ours, theirs in zip(version_key(version), version_key(pin)))


def opens(viewer: Optional[str], writer: Optional[str]) -> bool:
    """Whether a viewer opens a build's reports. Build numbers, and places not given, do not count."""
    release = version_key(viewer)[:3]
    return bool(release) and version_key(writer)[: len(release)] <= release


def release_of(version: Optional[str]) -> str:
    """The version less its build number, which differs between platforms."""
    return ".".join(map(str, version_key(version)[:3]))


def version_in(text: str, before: str = "") -> Optional[str]:
    """The first of Nsight's versions, which start with a year, that follows the pattern `before`."""
    match = re.search(before + r"(20[0-9]{2}(?:\.[0-9]+)+)", text)
    return match.group(1) if match else None
