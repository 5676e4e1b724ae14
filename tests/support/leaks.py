"""Searches an archive for planted markers as its recipient could. It shares no code with the product."""

import contextlib
import gzip
import sqlite3
import struct
import subprocess

import lz4.block


def unpack(archive, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    (top,) = folder.iterdir()
    return top


def _varint(data, position):
    value = shift = 0
    while True:
        value, shift, position = value | (data[position] & 0x7F) << shift, shift + 7, position + 1
        if data[position - 1] < 0x80:
            return value, position


def with_frames_unpacked(path):
    """A file's bytes, and after them those of each LZ4 frame if it is a report of nsys. Or what gzip packed."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    if not data.startswith(b"NVIDIA Tegra Profiler Report"):
        return data
    position, frames = data.index(b"QDTEXT00") + 8, []
    for _ in range(2):
        position = sum(_varint(data, position))
    with contextlib.suppress(lz4.block.LZ4BlockError, ValueError, OverflowError):
        while position < struct.unpack("<Q", data[-16:-8])[0]:
            size, position = _varint(data, position)
            raw_size, position = _varint(data, position)
            frames.append(lz4.block.decompress(data[position : position + size], uncompressed_size=raw_size))
            position += size
    assert len(frames) >= 2
    return b"".join([data, *frames])


def found_in(paths, markers):
    """{marker: the names of the files that hold it}. Never a file's content, which may be a real environment."""
    found = {}
    for path in filter(lambda path: path.is_file(), paths):
        data = with_frames_unpacked(path) + bytes(path)
        for marker in markers:
            if marker.encode() in data or marker.encode("utf-16-le") in data:
                found.setdefault(marker, []).append(path.name)
    return found


def export(nsys_tree, report, output, kind="sqlite"):
    folder, nsys = output.parent, next(nsys_tree.glob("target-*/nsys"))
    command = [nsys, "export", f"--type={kind}", f"--output={output}", report]
    subprocess.run(command, env={"HOME": folder, "TMPDIR": folder}, check=True, capture_output=True)
    return output


def tables_of(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.text_factory = bytes
        names = [name.decode() for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: connection.execute(f'SELECT * FROM "{name}"').fetchall() for name in names}
