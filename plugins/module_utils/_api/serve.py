# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Answers one call from the controller: a function's name and arguments in, its result or findings out."""

import contextlib
import importlib
import json
import os
import sys
import time

from .._call import Call
from .._commands import SYSTEM_PATH
from .._records.finding import error_findings
from .._typing import Json
from .importer import PACKAGE, BundleImporter

ANSWER_MARK = "boardlab.nsight answer: "


def serve(importer: BundleImporter, code: Json) -> None:
    Call.bundle, Call.kept_in = importer.bundle, importer.kept_in
    with contextlib.suppress(OSError):
        Call.folder = os.getcwd()
    os.umask(0o022)
    os.chdir("/")
    os.environ["PATH"] = os.pathsep.join(filter(None, (os.environ.get("PATH"), SYSTEM_PATH)))
    request = json.loads(sys.stdin.buffer.readline().decode())
    arguments = request["arguments"]
    for name, size in request["attachments"]:
        arguments[name] = sys.stdin.buffer.read(size)
    try:
        function = getattr(importlib.import_module(PACKAGE + "." + request["module"]), request["function"])
        result = function(**arguments)
        if code["may_keep"] and not Call.kept_in:
            from .kept_code import keep

            Call.kept_in = keep(importer, code["folders"], code["digest"])
        answer = json.dumps({"result": result, "time": time.time(), "kept": bool(Call.kept_in)})
    except Exception as error:
        answer = json.dumps({"findings": error_findings(error), "time": time.time(), "kept": bool(Call.kept_in)})
    sys.stdout.write("\n" + ANSWER_MARK + answer + "\n")
    sys.stdout.flush()
    # Tearing the interpreter down would take a tenth of a short call.
    os._exit(0)
