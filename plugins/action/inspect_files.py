# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Explains the logs, streams and reports in nsight_files."""

from __future__ import annotations

from ..module_utils._findings.model import errors
from ..module_utils._typing import Json
from ..plugin_utils._actions import ControllerAction
from ..plugin_utils._inspection.inspector import Inspector
from ..plugin_utils._settings.boards import OutputSettings, ViewerSettings
from ..plugin_utils._settings.builds import BuildSettings
from ..plugin_utils._settings.inspection import InspectSettings
from ..plugin_utils._terminal import say, say_findings


class ActionModule(ControllerAction):
    def result(self) -> Json:
        inspector = Inspector(
            OutputSettings(self.given).results_dir,
            BuildSettings(self.given),
            ViewerSettings(self.given).viewer_version,
            self.check_mode,
        )
        files, failures = [], []
        for inspection in inspector.inspect_all(InspectSettings(self.given).files):
            say("\n  ".join([inspection.headline(), *inspection.details()]))
            say_findings(inspection.findings)
            files.append(inspection.document())
            if codes := dict.fromkeys(item["code"] for item in errors(inspection.findings)):
                failures.append(f"{inspection.path.name}: {', '.join(codes)}")
        return {"changed": False, "files": files, "ok": not failures, "msg": "; ".join(failures)}
