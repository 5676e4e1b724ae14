# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Typing constructs that Python 3.6 lacks."""

import sys
from typing import Any, Dict

Json = Dict[str, Any]

if sys.version_info >= (3, 8):
    from typing import TypedDict, final
else:

    class TypedDict(dict):
        def __init_subclass__(cls, total: bool = True) -> None:
            """Accept the keyword that the real TypedDict takes."""

    def final(cls: type) -> type:
        return cls


if sys.version_info >= (3, 9):
    from typing import Annotated
else:

    class _KeepsMetadata(type):
        def __getitem__(cls, arguments: Any) -> type:
            return type("Annotated", (), {"__metadata__": arguments[1:]})

    class Annotated(metaclass=_KeepsMetadata):
        pass


__all__ = ["Annotated", "Json", "TypedDict", "final"]
