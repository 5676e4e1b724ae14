# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A job's variables in a report.

nsys copies the environment of each process when it first sees it. That is before the job's variables are set for the
workload itself, but not for its children. The report is compressed in an undocumented way, so it is left as it is, and
the user is told.
"""

import contextlib
import re
import sqlite3
from typing import List, Set

from ..._records.finding import Finding, finding

# Other processes have these too, so finding one says nothing.
_COMMON = re.compile(r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|PWD|LANG|LC_\w+|LD_\w+")
_SOUNDS_SECRET = re.compile(r"TOKEN|SECRET|PASS|KEY|CRED|AUTH", re.IGNORECASE)
_HOLDING = "SELECT id, CAST(value AS BLOB) FROM StringIds WHERE instr(CAST(value AS BLOB), ?)"


def blank_variables(export: str, names: List[str]) -> List[Finding]:
    """Take their values out of the export, and say which ones its report holds."""
    found: Set[str] = set()
    with contextlib.closing(sqlite3.connect(export)) as connection, connection:
        connection.execute("PRAGMA secure_delete = ON")
        for name in names:
            prefix = name.encode() + b"="
            for number, text in connection.execute(_HOLDING, (prefix,)).fetchall():
                pairs = text.split(b"\0")
                blanked = [prefix + b"***" if pair.startswith(prefix) else pair for pair in pairs]
                if len(pairs) > 1 and blanked != pairs:
                    found.add(name)
                    update = "UPDATE StringIds SET value = CAST(? AS TEXT) WHERE id = ?"
                    connection.execute(update, (b"\0".join(blanked), number))
    held = sorted(name for name in found if not _COMMON.fullmatch(name))
    if not held:
        return []
    severity = "warning" if any(map(_SOUNDS_SECRET.search, held)) else "info"
    return [
        finding("env_in_report", "The raw report holds the value of {}.".format(", ".join(held)), severity=severity)
    ]
