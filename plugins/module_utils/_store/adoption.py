# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes up a build that is on the board already. Its files are recorded, and never changed or removed."""

import glob
import os
import shutil
from typing import List

from .._board.identity import identify
from .._compat.abi import describe
from .._compat.system import check_flavour
from .._paths import Paths, resolve
from .._records.build import Build, Install
from .._records.finding import errors
from .._tools.registry import TOOLS, layout_of
from .._typing import Json
from .builds import build_files, describe_file, digest_of
from .links import aside
from .store import Store


def find_installed(paths: Paths, tool: str) -> List[Install]:
    """The builds that the collection did not put there: in the usual places, and behind the tool's command."""
    paths, layout = resolve(paths), layout_of(tool)
    folders = sorted(folder for pattern in layout.usual_folders for folder in glob.glob(pattern))
    link = os.path.join(paths["link_dir"], layout.command_name)
    commands = [shutil.which(layout.command_name), *([link, aside(link)] if paths["link_dir"] else [])]
    found = [install for folder in folders for install in layout.recognise(folder)]
    found += filter(None, (layout.at(os.path.dirname(os.path.realpath(path))) for path in commands if path))
    store = Store(os.path.realpath(paths["prefix"]))
    ours = [store.folder(name) for name in store.names()]
    theirs = {install["executable"]: install for install in found if install["root"] not in ours}
    for install in theirs.values():
        install["version"] = layout.ask_version(install) or install["version"]
    return list(theirs.values())


def in_use(paths: Paths) -> Json:
    """The `board`, and the `builds` that write its reports: for each tool the collection's, or else the board's own."""
    store, board = Store(resolve(paths)["prefix"]), identify()
    builds = []
    for tool in TOOLS:
        record = store.current(tool)
        for install in [record["install"]] if record else find_installed(paths, tool):
            if record or not errors(check_flavour(install, board)):
                builds.append({**install, "digest": record["digest"] if record else ""})
    return {"board": board, "builds": builds}


def describe_installed(install: Install) -> Build:
    paths = [*build_files(os.path.dirname(install["executable"])), *filter(None, [install["importer"]])]
    files = {path: describe_file(path) for path in paths}
    return {
        "digest": digest_of(files),
        "install": install,
        "files": files,
        "needs": describe(install),
        "payload_size": 0,
        "payload_sha256": "",
    }
