# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Programs that run other programs."""

import os
import re
from typing import List, Optional

SHELLS = ("sh", "bash", "dash", "zsh", "busybox")
ENGINES = ("docker", "podman", "nerdctl", "nvidia-docker", "docker-compose")
# These run the rest of their command line.
WRAPPERS = ("env", "nice", "time", "timeout", "taskset", "stdbuf", "nohup", "exec", "chrt", "numactl")


def script_position(command: List[str]) -> Optional[int]:
    """Where the script of an sh -c is, also behind another program."""
    in_shell = has_script = False
    for index, word in enumerate(command):
        if has_script and not word.startswith("-"):
            return index
        in_shell = in_shell or os.path.basename(word) in SHELLS
        has_script = has_script or (in_shell and bool(re.fullmatch(r"-[a-z]*c[a-z]*", word)))
    return None
