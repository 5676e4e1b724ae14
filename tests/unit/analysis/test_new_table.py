"""A table that is added as docs/architecture.md says, to a copy of the collection."""

import json
import shutil
import subprocess
import sys

from tests.support.checkout import CHECKOUT

DECLARATION = """
from ..nsys.events import calls
from ..table import Table, Words

_EVENTS = (calls("CUBLAS_EVENTS", "value"),)
CUBLAS = Table("cublas", Words("cuBLAS calls", "cuBLAS call", "cuBLAS", "The cuBLAS call {}"), _EVENTS)
"""
USE = """
import json, sys
from pathlib import Path
from ansible_collections.boardlab.nsight.plugins.plugin_utils._pages.terminal.top_rows import say_top_rows
from ansible_collections.boardlab.nsight.plugins.plugin_utils._terminal import Terminal
from tests.support.analysing import summary_of
from tests.support.made_up_export import THREAD, write_export
from tests.support.made_up_results import add_run, compare

results, said = Path("results").absolute(), []
for run_id, ms in (("before", 10), ("now", 20)):
    calls = [(n * 10**8, n * 10**8 + ms * 10**6, THREAD, 0) for n in range(10)]
    export = write_export(run_id, ["sgemm"], {"CUBLAS_EVENTS": "start, end, globalTid, nameId"}, CUBLAS_EVENTS=calls)
    add_run(results, run_id, [summary_of(export).document()] * 3, gate=[{"cublas": "sgemm", "stat": "p99"}])
say_top_rows(Terminal(lambda text, colour: said.append(text)), results, "now", ("orin", "demo"))
print(json.dumps({"terminal": "".join(said), **compare(results)}))
"""


def test_one_file_and_one_line_show_in_the_page_the_terminal_the_causes_and_the_gate(tmp_path):
    plugins = shutil.copytree(CHECKOUT / "plugins", tmp_path / "ansible_collections/boardlab/nsight/plugins")
    tables = plugins / "plugin_utils/_analysis/tables"
    (tables / "cublas.py").write_text(DECLARATION)
    listed = (tables / "registry.py").read_text()
    (tables / "registry.py").write_text(
        listed.replace('    "host.NVTX",\n', '    "host.NVTX",\n    "cublas.CUBLAS",\n')
    )
    environment = {"PYTHONPATH": f"{tmp_path}:{CHECKOUT}"}
    entry = json.loads(subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, env=environment))
    assert (entry["verdict"], [check["label"] for check in entry["checks"]]) == ("regressed", ["cuBLAS sgemm (p99)"])
    assert [(cause["table"], cause["name"]) for cause in entry["causes"]] == [("cublas", "sgemm")]
    assert "cuBLAS calls, total time" in entry["terminal"]
    assert "The cuBLAS call sgemm went from 100 ms to 200 ms" in entry["terminal"]
    assert ">cuBLAS calls<" in (tmp_path / "results/now/report.html").read_text()
