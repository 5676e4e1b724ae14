# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules that only read answer: about a path, or about the builds that are in use."""

import os
from typing import Any, Callable, Iterable, List, Mapping, Optional

from .._board.gpu import examine_gpu
from .._board.identity import identify
from .._compat.system import BuildCheck, Compatibility, check_system, compatibility, graded
from .._paths import SYSTEM, Call
from .._records.build import Install
from .._records.finding import TRACEBACK_VERBOSITY, Finding, error_findings, finding, without_traceback
from .._store.builds import abi_findings, current
from .._store.store import Store, store_of, without_driver

# For the modules, which run on their own only under `async`.
OPTIONS = {
    "path": {"type": "path"},
    "root": {"type": "path", "default": "/"},
    "tools": {"type": "list", "elements": "str"},
    "prefix": {"type": "str", "default": SYSTEM["prefix"]},
}
ACTION_OPTIONS = {"unreachable": {"type": "str"}, "report_later": {"type": "bool"}}


def abi_info(path: Optional[str], root: str, tools: Optional[List[str]], prefix: str) -> Compatibility:
    if path:
        from .._compat import path_checks

        return path_checks.abi_info(_absolute(path), _absolute(root))
    store = _store(prefix, root)
    if not store.is_image:
        return _check_in_use("abi", abi_findings, tools, store)
    from .._compat.abi import check_install

    return _check_in_use("abi", lambda install: check_install(install, store.system.folder), tools, store)


def driver_info(path: Optional[str], root: str, tools: Optional[List[str]], prefix: str) -> Compatibility:
    if path:
        from .._compat import path_checks

        return path_checks.driver_info(_absolute(path), _absolute(root))

    store = _store(prefix, root)
    board = identify(store.system.folder)
    gpu = examine_gpu(board, store.system)

    def check(install: Install) -> List[Finding]:
        findings = check_system(install, board, store.system.folder, gpu)
        return without_driver(findings) if store.is_image else findings

    answer = _check_in_use("driver", check, tools, store)
    return {**answer, "driver_cuda": gpu.cuda, "gpus": [chip.label for chip in gpu.chips]}


def _store(prefix: str, root: str) -> Store:
    return store_of({**SYSTEM, "prefix": prefix, "root": "" if root == "/" else root})


def _absolute(path: str) -> str:
    """As Ansible reads a module's path."""
    return os.path.join(Call.folder, os.path.expanduser(os.path.expandvars(path)))


def _check_in_use(
    name: str, check: Callable[[Install], List[Finding]], tools: Optional[List[str]], store: Store
) -> Compatibility:
    named = [tool for tool in tools or [] if tool != "auto"]
    installs = {tool: current(store.prefix, tool, store.system.folder) for tool in named or store.versions()}
    builds = [
        BuildCheck(check=name, tool=tool, version=install["version"], root=install["root"], findings=check(install))
        for tool, install in installs.items()
        if install
    ]
    findings = graded(item for build in builds for item in build["findings"])
    absent = [tool for tool, install in installs.items() if not install] if installs else ["profiler"]
    findings += [finding("not_installed", "{} holds no {}.".format(store.prefix, tool)) for tool in absent]
    return {**compatibility(findings), "builds": builds}


def answer(module: Any, function: Callable[..., Mapping[str, object]], options: Iterable[str] = ()) -> None:
    """Exit with the function's result for the module's options, or fail with findings in place of a traceback."""
    try:
        result = function(**{name: module.params[name] for name in options or module.params})
    except Exception as error:
        findings = error_findings(error)
        # Ansible tells a module its verbosity in no other way.
        if module._verbosity < TRACEBACK_VERBOSITY:
            findings = list(map(without_traceback, findings))
        module.fail_json(msg=" ".join("{message} {remedy}".format(**item) for item in findings), findings=findings)
    else:
        module.exit_json(changed=False, **result)
