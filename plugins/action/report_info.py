# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Says what a report on a host is. An export's events come to the controller, which summarises them."""

from __future__ import annotations

import base64
import tempfile
from pathlib import Path
from typing import Any

from ..module_utils._api import chunks
from ..module_utils._api import report_info as report_api
from ..module_utils._files import MIB
from ..module_utils._records.finding import Refusal, bad_input
from ..plugin_utils._analysis.export import analyse_export
from ..plugin_utils._analysis.result import unpacked
from ..plugin_utils._analysis.summary import Summary
from ..plugin_utils._ansible.board_task import BoardTask
from ..plugin_utils._ansible.task import spelled_out


class ActionModule(BoardTask):
    own_options = ("path", "answer")
    _supports_async = True

    def work(self) -> None:
        if not (path := str(self.options.get("path") or "")):
            raise bad_input("missing required arguments: path.", "Name a report on the host.")
        info = self.board_work.board.call(report_api.report_info, path=path, copies=True)
        copy = info.pop("copy", "")
        self._info: dict[str, object] = {**info}
        try:
            self._info |= {"summary": self._summarise(copy, Path(path).name).document()} if copy else {}
        except Refusal as refusal:
            if refusal.findings[0]["code"] not in ("report_truncated", "export_failed"):
                raise
            self._info |= {"complete": False, "findings": refusal.findings}

    def _summarise(self, copy: str, name: str) -> Summary:
        board = self.board_work.board
        with tempfile.NamedTemporaryFile(suffix=".gz") as fetched:
            try:
                while piece := board.call(chunks.read, path=copy, offset=fetched.tell(), length=4 * MIB):
                    fetched.write(base64.b64decode(piece))
            finally:
                board.call(report_api.drop_copy, copy=copy)
            fetched.flush()
            with unpacked(Path(fetched.name)) as export:
                return analyse_export(export, {}, name=name)

    def close(self) -> None:
        """The findings are for the play to use."""

    def answer(self) -> Any:
        if self.result.refused:
            return {**super().answer(), "msg": spelled_out(self.raised)}
        if self._task.async_val:
            # Ansible expects a job to poll, and only a module can be one.
            arguments = {"path": self.options["path"], "answer": self._info}
            return self._execute_module(module_args=arguments, task_vars=self.task_vars, wrap_async=True)
        return {"changed": False, **self._info}
