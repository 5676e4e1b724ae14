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
from .._records.finding import explain

ANSWER_MARK = "boardlab.nsight answer: "


def serve(package: str, bundle: bytes) -> None:
    Call.bundle = bundle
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
        function = getattr(importlib.import_module(package + "." + request["module"]), request["function"])
        answer = json.dumps({"result": function(**arguments), "time": time.time()})
    except Exception as error:
        answer = json.dumps({"findings": explain(error), "time": time.time()})
    sys.stdout.write("\n" + ANSWER_MARK + answer + "\n")
    sys.stdout.flush()
    # Tearing the interpreter down would take a tenth of a short call.
    os._exit(0)
