# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A failed program's last lines usually name the cause."""

from typing import Dict

from ..._cutting import end_of
from ..._diagnosis.reasons import telling_line
from ..._records.finding import Finding
from ..._secrets.known import Secrets

_LINES = 10
_CHARACTERS = 1000


def add_last_output(failure: Finding, printed: str, env: Dict[str, str]) -> Finding:
    """It is masked before it is cut, which could leave half a secret."""
    secrets = Secrets()
    secrets.add_env(env)
    lines = secrets.mask(printed).strip().split("\n")[-_LINES:]
    last = telling_line(lines[-1])
    if last:
        failure["message"] += " The output ends: " + last
    failure["evidence"] = failure["evidence"] or end_of("\n".join(filter(None, map(telling_line, lines))), _CHARACTERS)
    return failure
