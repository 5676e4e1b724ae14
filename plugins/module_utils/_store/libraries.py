# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Installs missing system libraries through the board's apt, when the user asks for that, and takes them away again."""

import os
import re
from typing import List, Set

from .._commands import run
from .._diagnosis.packages import provider
from .._paths import Paths, resolve
from .._records.finding import Finding, Refusal, finding
from .store import Store

_APT_TIMEOUT_S = 900


def packages_for(findings: List[Finding]) -> List[str]:
    """The packages that would cure the missing libraries which cost a capability."""
    evidence = "\n".join(item["evidence"] for item in findings if item["code"] == "library_missing" and item["blocks"])
    advice = (provider(library) or "" for library in re.findall(r"(\S+): cannot open shared object file", evidence))
    # NVIDIA's driver and CUDA are described in words, and are the user's to install.
    return sorted({package for package in advice if re.fullmatch(r"[a-z0-9+.-]+", package)})


def install_packages(paths: Paths, packages: List[str]) -> List[str]:
    """Returns the packages that the board gained."""
    if os.geteuid() != 0:
        raise Refusal(finding("needs_privileges", "nsight_system_libraries needs root."))
    store = Store(resolve(paths)["prefix"])
    command = ["apt-get", "install", "--yes", "--no-install-recommends", "--no-remove", "--no-upgrade", *packages]
    with store.changing():
        # A repository that is out of reach fails the update, though the one that matters may have answered.
        run(["apt-get", "update"], _APT_TIMEOUT_S)
        planned = set(re.findall(r"^Inst (\S+) \(", _apt([*command, "--simulate"]), re.MULTILINE))
        store.note(packages=sorted(planned.union(store.journal()["packages"])))
        _apt(command)
    return sorted(planned)


def remove_packages(store: Store, check_mode: bool) -> List[str]:
    """Remove the packages that setup added, except those that something else has come to depend on."""
    ours = set() if store.is_image else set(store.journal()["packages"])
    ours &= _installed() if ours else set()
    if ours and not check_mode:
        # Unlike apt, dpkg refuses to take dependants along.
        run(["dpkg", "--purge", *sorted(ours)], _APT_TIMEOUT_S)
        kept = ours & _installed()
        if kept:
            # The refusal left them marked for removal.
            run(["apt-mark", "install", *sorted(kept)])
        ours -= kept
    return ["package " + name for name in sorted(ours)]


def _installed() -> Set[str]:
    listing = run(["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package}\n"]).output
    return set(re.findall(r"^installed (\S+)$", listing, re.MULTILINE))


def _apt(command: List[str]) -> str:
    done = run(command, _APT_TIMEOUT_S, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    if done.status:
        last = done.output.strip().splitlines()[-1:]
        raise Refusal(finding("apt_failed", "apt-get failed: " + "".join(last), evidence=done.output[-2000:]))
    return done.output
