# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run may be called."""

from __future__ import annotations

import re

from ...module_utils._records.finding import bad_input

_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}")
_RESERVED = re.compile(r"latest|previous|accepted|.*\.(json|html|tmp)", re.IGNORECASE)


def is_run_id(text: str) -> bool:
    return bool(_RUN_ID.fullmatch(text)) and not _RESERVED.fullmatch(text)


def check_run_id(text: str) -> str:
    if not is_run_id(text):
        raise bad_input(
            f"{text!r} cannot be a run id.",
            "Use up to 100 letters, digits and . _ + -, starting with a letter or digit. "
            "latest, previous, accepted and names that end in .json, .html or .tmp are taken.",
        )
    return text
