# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Jetson's power modes."""

import re
from typing import Dict, List, NamedTuple, Optional

from .._commands import run
from .._files import read_text
from .._records.finding import Refusal, finding

CONFIGURATION = "/etc/nvpmodel.conf"
# Names the file in force, which nvpmodel -f may have changed.
CHOSEN_CONFIGURATION = "/var/lib/nvpmodel/conf_file_path"


class Mode(NamedTuple):
    id: int
    name: str
    # Which parts of the GPU are switched off. The driver reads these only at boot.
    gating: Dict[str, str]


def modes() -> List[Mode]:
    found: List[Mode] = []
    chosen = (read_text(CHOSEN_CONFIGURATION, 4096) or "").strip("\0\n ")
    for line in (read_text(chosen) or read_text(CONFIGURATION) or "").splitlines():
        heading = re.match(r"\s*<\s*POWER_MODEL\s+ID=([0-9]{1,9})\s+NAME=([^\s>]+)", line)
        mask = re.match(r"\s*\w+_POWER_GATING\s+(\w+)\s+(\w+)", line)
        if heading:
            found.append(Mode(int(heading.group(1)), heading.group(2), {}))
        elif mask and found:
            found[-1].gating[mask.group(1)] = mask.group(2)
    return found


def find_mode(name: str) -> Optional[Mode]:
    """The mode of this name, in any case and with or without MODE_, or of this id."""
    wanted = name.strip().upper()
    known = modes()
    matches = [mode for mode in known if mode.name.upper() == wanted]
    matches += [mode for mode in known if wanted in (str(mode.id), re.sub("^MODE_", "", mode.name.upper()))]
    return matches[0] if matches else None


def current_mode() -> Optional[Mode]:
    answer = run(["nvpmodel", "-q"], timeout=20).output
    match = re.search(r"NV Power Mode: *(\S+)\s+(?:NVPM .*\s+)*([0-9]{1,9})\b", answer)
    if not match:
        return None
    mode_id = int(match.group(2))
    return Mode(mode_id, match.group(1), next((mode.gating for mode in modes() if mode.id == mode_id), {}))


def needs_reboot(current: Mode, wanted: Mode) -> bool:
    return any(current.gating.get(name, mask) != mask for name, mask in wanted.gating.items())


def set_mode(mode_id: int, name: str) -> None:
    # With no input, the question whether to reboot is answered no.
    answer = run(["nvpmodel", "-m", str(mode_id)]).output.strip()
    now = current_mode()
    if "reboot" in answer.lower():
        message = "nvpmodel asks for a reboot to enter {} (id {}).".format(name, mode_id)
        raise Refusal(finding("power_mode_needs_reboot", message, evidence=answer))
    if now is None or now.id != mode_id:
        raise Refusal(
            finding("power_failed", "nvpmodel did not enter {} (id {}).".format(name, mode_id), evidence=answer)
        )
