# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the rest of the collection asks about installed builds. Nothing here writes."""

import os
from typing import List, Optional

from .._records.build import Install, InstalledBuild
from .._records.finding import Finding
from .integrity import inspect, libraries_state
from .store import Store


def current(prefix: str, tool: str, root: str = "") -> Optional[Install]:
    """The build that the tool's command and new jobs use."""
    store = Store(prefix, root)
    record = store.current(tool)
    install = record and store.reachable(record["install"])
    return install if install and os.path.exists(install["executable"]) else None


def installed(prefix: str) -> List[Install]:
    return [record["install"] for record in Store(prefix).records() if os.path.exists(record["install"]["executable"])]


def abi_findings(install: Install) -> List[Finding]:
    """What `check_install` says, from the record while neither the build nor the board's libraries changed."""
    store = Store(os.path.dirname(install["root"]))
    record = store.record(os.path.basename(install["root"]))
    files = store.files(record["name"]) if record else None
    if record and files and not inspect(install["root"], files)[0]:
        return intact_abi_findings(store, record)
    from .._compat.abi import check_install

    return check_install(install)


def intact_abi_findings(store: Store, record: InstalledBuild) -> List[Finding]:
    if not store.is_image and record["libraries"] == libraries_state():
        return record["abi_findings"]
    from .._compat.abi import check_install

    return check_install(store.reachable(record["install"]), store.system.folder)
