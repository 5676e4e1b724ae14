"""An ext4 disk for a virtual board. Unlike the board's root, it loses what was not synced when the power is cut."""

import fcntl
import os
import struct
from pathlib import Path

from .cache import require, run

_SHUTDOWN = 0x8004587D
_WITHOUT_FLUSHING = 2


class Disk:
    def __init__(self, image: Path, mount_point: Path) -> None:
        require("mkfs.ext4", "e2fsprogs")
        self._image, self._mount_point = image, mount_point
        run("mkfs.ext4", "-q", "-E", "lazy_itable_init=1,lazy_journal_init=1", image, "3G")
        mount_point.mkdir()
        self._mount()

    def lose_unsynced(self) -> None:
        """Stop the file system as it stands, and mount it again, which replays its journal."""
        descriptor = os.open(self._mount_point, os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, _SHUTDOWN, struct.pack("I", _WITHOUT_FLUSHING))
        finally:
            os.close(descriptor)
        run("umount", "--lazy", self._mount_point)
        # A new file gets a new loop device, whoever still holds the old one.
        copy = self._image.with_suffix(".copy")
        run("cp", "--sparse=always", self._image, copy)
        copy.replace(self._image)
        self._mount()

    def _mount(self) -> None:
        run("mount", "-o", "loop,noinit_itable,discard", self._image, self._mount_point)
