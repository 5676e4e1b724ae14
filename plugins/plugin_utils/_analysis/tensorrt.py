# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How TensorRT marks its layers with NVTX."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from .summary import MAX_NAMES

_DOMAIN = "TensorRT:"
# The range around an inference is ExecutionContext::enqueue, or ::execute.
INFERENCE = _DOMAIN + "ExecutionContext::"


def layer_of(ranges: Iterable[str]) -> str | None:
    """Of ranges from the outside in: TensorRT's innermost one within an inference. Myelin's ranges lie deeper."""
    own = [name for name in ranges if name.startswith(_DOMAIN)]
    return layer_name(own[-1]) if any(name.startswith(INFERENCE) for name in own[:-1]) else None


@functools.lru_cache(MAX_NAMES)
def layer_name(name: str) -> str | None:
    """Of a range that lies within an inference."""
    return name[len(_DOMAIN) :] if name.startswith(_DOMAIN) and not name.startswith(INFERENCE) else None
