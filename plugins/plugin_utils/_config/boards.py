# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Variables that many playbooks read."""

from __future__ import annotations

import re

from ...module_utils._paths import SYSTEM, Paths
from ...module_utils._records.finding import bad_input
from . import coerce
from .variable import Settings, Variable


def _own_folder(value: object, name: str) -> str:
    path = coerce.board_path(value, name)
    if path in ("", "/", "//", ".", "~"):
        raise bad_input(f"{name} must name a folder of its own, not {value!r}.")
    return path


def _project(value: object, name: str) -> str:
    project = coerce.version(value, name)
    if not re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9._-]{0,39})?", project):
        raise bad_input(
            f"{name} cannot be {project!r}.", "It names a folder and timers: use up to 40 of A-Z a-z 0-9 . _ -"
        )
    return project


class PrefixSettings(Settings):
    unreachable = Variable(
        coerce.OneOf("fail", "warn"), "fail", "What an unreachable board does to the run, C(fail) or C(warn)."
    )
    prefix = Variable(
        _own_folder,
        SYSTEM["prefix"],
        "The board's folder for builds. Without root the default is C(~/.local/share/nsight).",
    )


class BoardSettings(PrefixSettings):
    link_dir = Variable(
        coerce.board_path,
        SYSTEM["link_dir"],
        "The board's folder for the commands; empty for none. Without root the default is C(~/.local/bin).",
    )
    spool_dir = Variable(
        _own_folder,
        SYSTEM["spool"],
        "The board's folder for uploads, running jobs and waiting results. "
        "Without root the default is C(~/.local/state/nsight).",
    )

    project = Variable(
        _project, "", "A name that keeps this team's timers and results apart from those of others on the same board."
    )

    def paths(self) -> Paths:
        """The paths as asked for. The board resolves them, since only it knows who the user is."""
        return {"prefix": self.prefix, "link_dir": self.link_dir, "spool": self.spool_dir, "project": self.project}


class ImageSettings(BoardSettings):
    root = Variable(
        coerce.board_path,
        "",
        "An unbooted root filesystem on the host, such as C(Linux_for_Tegra/rootfs), to work on in place of the host.",
    )

    def paths(self) -> Paths:
        if self.root in ("", "/"):
            return super().paths()
        for path in filter(None, (self.prefix, self.link_dir)):
            if not path.startswith("/"):
                raise bad_input(
                    f"{path} depends on a user's home, and an image has no user yet.", "Give the whole path."
                )
        return {**super().paths(), "root": self.root}


class ViewerSettings(Settings):
    viewer_version = Variable(coerce.version, "", "The version of the Nsight Systems GUI that will open the reports.")


class OnlySettings(Settings):
    only = Variable(coerce.words, [], "The names of the jobs to work on. By default all.")


class OutputSettings(Settings):
    results_dir = Variable(coerce.controller_path, "nsight-results", "The controller's folder for results.")
