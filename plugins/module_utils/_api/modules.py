# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The end of every module that only reads."""

from typing import Any, Callable, Iterable

from .._records.finding import error_findings
from .._typing import Json


def answer(module: Any, function: Callable[..., Json], options: Iterable[str] = ()) -> None:
    """Exit with the function's result for the module's options, or fail with findings in place of a traceback."""
    try:
        result = function(**{name: module.params[name] for name in options or module.params})
    except Exception as error:
        findings = error_findings(error)
        module.fail_json(msg=" ".join("{message} {remedy}".format(**item) for item in findings), findings=findings)
    else:
        module.exit_json(changed=False, **result)
