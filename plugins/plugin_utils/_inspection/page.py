# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""report.html for a file that someone sent."""

from __future__ import annotations

from ...module_utils._secrets.known import Secrets
from .._pages.html.pages import write_html
from .._pages.html.profile_view import changes_view, profile_view
from .._runs.layout import PAGE
from .._runs.result import Profile
from .._runs.secrets import add_rows
from .._runs.wording import grouped_findings
from .inspection import NO_DIFFERENCE, Inspection


def write_page(inspection: Inspection) -> None:
    """Only for a file that has figures."""
    profile, baseline = _profile(inspection), inspection.baseline
    if not profile:
        return
    before = _profile(baseline) if baseline else None
    view = {
        "name": inspection.path.name,
        "about": [inspection.description(), *inspection.viewer_lines()],
        "files": sorted(path.name for path in profile.folder.iterdir()),
        "profile": profile_view(profile),
        "baseline": baseline and baseline.path.name,
        "changes": before and changes_view(inspection.causes, [before], [profile]),
        "no_difference": NO_DIFFERENCE,
        "findings": grouped_findings(("", item) for item in inspection.findings),
    }
    secrets = Secrets()
    add_rows(secrets, [side.summary for side in (profile, before) if side])
    write_html(profile.folder / PAGE, view, secrets, "inspection.html")


def _profile(inspection: Inspection) -> Profile | None:
    return Profile(inspection.summary, inspection.folder) if inspection.summary and inspection.folder else None
