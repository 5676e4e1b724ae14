# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which findings refuse a build, and which only take a capability from it."""

from typing import Iterable, List, Optional

from .._records.finding import Finding, Refusal, as_warnings, distinct, errors
from .._versions import version_key

_OPTIONAL = {"cpu_sampling", "gpu_metrics", "soc_metrics", "report_import", "dl_onnxruntime"}
# These say how a job must be run, and nothing against the build.
_ABOUT_THE_SESSION = {"needs_privileges", "perf_paranoid", "counters_busy"}


def graded(findings: Iterable[Finding]) -> List[Finding]:
    """Only what keeps the build from its main work stays an error."""
    relevant = [item for item in distinct(findings) if item["code"] not in _ABOUT_THE_SESSION]
    fatal = [item for item in errors(relevant) if not item["blocks"] or set(item["blocks"]) - _OPTIONAL]
    return fatal + as_warnings(item for item in relevant if item not in fatal)


def require_usable(findings: Iterable[Finding]) -> List[Finding]:
    """Raise if the build cannot do its main work. Otherwise return the findings, which are warnings at most."""
    findings = graded(findings)
    if errors(findings):
        raise Refusal(*errors(findings))
    return findings


def version_fits(version: Optional[str], pin: str) -> bool:
    """Whether a version is the pinned one, as far as both go. 2024.5 admits 2024.5.4.34, and not 2024.50."""
    return all(ours == theirs for ours, theirs in zip(version_key(version), version_key(pin)))
