# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""nsight_command: one program to profile, with no jobs file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ...module_utils._records.finding import bad_input
from .._command_lines.profiler_lines import recognise
from . import coerce
from .job_parsing import with_default_name
from .variable import Settings, Variable

_INTERPRETER = re.compile(r"(.*/)?(python[\d.]*|(ba|da|z)?sh|node|perl|ruby)")


def _command(value: object, name: str) -> str | list[str]:
    return coerce.texts(value, name) if isinstance(value, list) else coerce.word(value, name)


class CommandSettings(Settings):
    command = Variable(
        _command,
        "",
        "One command to profile in place of the jobs. It is traced and sampled, and need not use CUDA.",
        option="quick_command",
    )
    upload = Variable(
        coerce.paths, [], "Files, folders or patterns to put into that command's working folder.", option="quick_upload"
    )

    def job(self) -> dict[str, Any]:
        command = recognise(coerce.pasted_command(self.command, "nsight_command"), "nsight_command")
        # With nothing to upload, the command runs where it would after ssh.
        job: dict[str, Any] = {"command": self.command, **({"upload": self.upload} if self.upload else {"cwd": "~"})}
        if not command.pasted_tool:
            # Expecting nothing makes sampling a wish: a board that forbids it gives a warning.
            job.update(cpu_sampling=True, expect=[])
        # Results are compared by name, and two scripts are not the same job.
        program, *rest = command.words or [""]
        scripts = [word for word in rest if not word.startswith("-")] if _INTERPRETER.fullmatch(program) else []
        named = {"command": scripts[:1]} if scripts and "-c" not in rest[: rest.index(scripts[0])] else job
        return {**job, "name": with_default_name(named)["name"]}


def refuse_cut_command(variable_names: Iterable[str]) -> None:
    """Ansible splits the text of -e at spaces, and makes variables of the arguments that it cuts off."""
    if any(name == "_raw_params" or name.startswith("-") for name in variable_names):
        raise bad_input(
            "-e cut nsight_command at a space, so its arguments would be lost.",
            "Quote the command once more: -e \"nsight_command='./app --frames 100' nsight_upload=build/app\"",
        )
