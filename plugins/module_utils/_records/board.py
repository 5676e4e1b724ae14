# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What kind of board this is. What its files do not say is None."""

from typing import Optional

from .._typing import TypedDict


class BoardFacts(TypedDict):
    family: Optional[str]
    model: Optional[str]
    soc: Optional[str]
    release: Optional[str]
    jetpack: Optional[str]
    arch: Optional[str]
    glibc: Optional[str]
    cuda: Optional[str]
    driver: Optional[str]
    target_dir: Optional[str]
    ncu_target_dir: Optional[str]
    python: Optional[str]


class Clock(TypedDict):
    min_mhz: int
    max_mhz: int
    current_mhz: int
