# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Shortens quoted output between words. Part of a secret could no longer be recognised, and so not be masked."""

import re


def start_of(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    head = text[: length + 1]
    return head[: length + 1 - _word_length(head[::-1], length)].rstrip() + "…"


def end_of(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    tail = text[-length - 1 :]
    return tail[_word_length(tail, length) :].lstrip()


def _word_length(text: str, length: int) -> int:
    """Of the first word. Something is left even of a text with no space."""
    return max(min(len(re.split(r"\s", text, maxsplit=1)[0]), length // 2), 1)
