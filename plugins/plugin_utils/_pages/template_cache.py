# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keeps compiled templates where Python keeps its bytecode. Compiling them takes five times as long as filling them."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys

import jinja2
from jinja2.bccache import Bucket


class _Cache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        # The collection may lie in a folder that this user cannot write.
        with contextlib.suppress(OSError):
            if not sys.dont_write_bytecode:
                super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError, EOFError):
            super().load_bytecode(bucket)


def template_cache() -> jinja2.BytecodeCache:
    folder = os.path.dirname(importlib.util.cache_from_source(__file__))
    return _Cache(folder, f"%s.jinja-{jinja2.__version__}.{sys.implementation.cache_tag}")
