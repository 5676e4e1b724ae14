# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finds protobuf fields by their place in the bytes, and masks them where they lie. No length changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._secrets.named import Span, merged

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("a number does not end")


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def encoded(parts: Iterable[tuple[int, int | bytes]]) -> bytes:
    """A message of these field numbers and values."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | _BYTES) + varint(len(value)) + value
        for number, value in parts
    )


def places(data: bytes, message: Span, *path: int) -> Iterator[Span]:
    """Where each string or message lies that this path of field numbers leads to."""
    position, end = message
    while position < end:
        tag, position = read_varint(data, position)
        kind = tag & 7
        if kind in _FIXED_SIZES:
            position += _FIXED_SIZES[kind]
        elif kind in (_VARINT, _BYTES):
            size, position = read_varint(data, position)
            if kind == _BYTES:
                field, position = (position, position + size), position + size
                if tag >> 3 == path[0] and position <= end:
                    yield from places(data, field, *path[1:]) if path[1:] else [field]
        else:
            raise ValueError("unknown wire type")
    if position > end:
        raise ValueError("a field runs past the end")


def as_text(data: bytes) -> str:
    """Any bytes, in a form that gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def byte_spans(text: str, spans: Iterable[Span], offset: int = 0) -> Iterator[Span]:
    """Spans of what `as_text` made, as spans of its bytes."""
    done = 0
    for start, end in merged(spans):
        begin = offset + len(text[done:start].encode("utf-8", "surrogateescape"))
        offset, done = begin + len(text[start:end].encode("utf-8", "surrogateescape")), end
        yield begin, offset


def blanked(data: bytes, spans: Iterable[Span]) -> bytes:
    copy = bytearray(data)
    for start, end in spans:
        copy[start:end] = b"*" * (end - start)
    return bytes(copy)
