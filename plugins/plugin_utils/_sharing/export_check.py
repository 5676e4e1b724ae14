# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Has a real nsys export a cleaned report, which shows that it still opens, and searches what comes out."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ...module_utils._commands import SYSTEM_PATH, run
from ...module_utils._formats.reports import identify, viewer_for
from ...module_utils._records.build import Install
from ...module_utils._secrets.known import Secrets
from ...module_utils._tools.registry import layout_of
from .._builds.local import candidates
from .._cleaning.cleaner import holds_secret
from .._cleaning.nsys_export import texts_of_export
from .._config.builds import BuildSettings

_LIMIT_S = 3600


def checked_by_export(original: Path, copy: Path, builds: BuildSettings, secrets: Secrets, scratch: Path) -> bool:
    """False where no nsys at hand opens even the original. Raises ValueError where the copy fails."""
    for install in candidates(builds, "nsys", viewer_for(identify(str(original)).version), exact=False):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            export = Path(folder, "report.sqlite")
            if _exports(install, copy, export):
                if any(holds_secret(texts, secrets) for texts in texts_of_export(export)):
                    raise ValueError("the export of its cleaned copy holds a secret")
                return True
            if _exports(install, original, export):
                raise ValueError("nsys does not open its cleaned copy")
    return False


def _exports(install: Install, report: Path, export: Path) -> bool:
    export.unlink(missing_ok=True)
    # nsys goes by the extension, and a file that someone sent may have any.
    presented = export.with_suffix(f".{identify(str(report)).format}")
    presented.unlink(missing_ok=True)
    presented.symlink_to(report)
    folder = str(export.parent)
    environment = {"PATH": SYSTEM_PATH, "HOME": folder, "TMPDIR": folder, "LC_ALL": "C.UTF-8"}
    command = [install["executable"], "export", "--type=sqlite", f"--output={export.name}", presented.name]
    done = run(command, _LIMIT_S, environment | layout_of("nsys").environment(install), folder)
    return done.status == 0 and export.is_file()
