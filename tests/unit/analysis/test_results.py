"""The summary of a result's folder, where no profiler has to run."""

import errno
import json
import shutil
import sqlite3
import subprocess

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import TOOLS
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis import export
from tests.support import analysing
from tests.support.checkout import CHECKOUT
from tests.support.made_up_export import gpu_work, write_export
from tests.unit.board.test_readers import stand_in_install, verdict
from tests.unit.board.test_report_info import MADE_UP

TRTEXEC = """\
[01/02/2026-02:10:58] [I] Average on 10 runs - GPU latency: 9 ms - Host latency: 9 ms (enqueue 9 ms)
[01/02/2026-02:10:58] [I] === Performance summary ===
[01/02/2026-02:10:58] [I] Throughput: 1.5e+03 qps
[01/02/2026-02:10:58] [I] Latency: min = 1 ms, max = 4.5 ms, mean = 2.25 ms, median = 2 ms, percentile(99%) = 4 ms
[01/02/2026-02:10:58] [I] H2D Latency: min = 0 ms, max = 1 ms, mean = 0.5 ms, median = 0.25 ms
"""


def finish(tool, folder, expect=(), install=None):
    return analysing.finish(
        tool, folder, install, {"expect": list(expect), "traced": [], "keep_export": False, "timeout": 60}
    )


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize("tool", TOOLS)
def test_a_result_with_no_report_still_has_a_summary(tmp_path, tool):
    (tmp_path / "telemetry.csv").write_text("time_s,power_mw\n2,3000\n")
    finish(tool, tmp_path)
    summary = summary_in(tmp_path)
    assert (summary["format"], summary["kernels"], summary["telemetry"]["energy_j"]) == (1, [], 6)


def test_trtexecs_latency_joins_the_figures_of_the_report(tmp_path):
    write_export(tmp_path / "report.sqlite", CUPTI_ACTIVITY_KIND_GRAPH_TRACE=[gpu_work(0, 9, 1)])
    (tmp_path / "output.log").write_text(TRTEXEC)
    assert finish("nsys", tmp_path, ["cuda"]) == []
    summary = summary_in(tmp_path)
    assert (summary["latency"]["median_ns"], summary["graphs"][0]["total_ns"]) == (2e6, 9)


def test_the_raw_page_that_ncu_prints_for_a_job(tmp_path):
    rows = [
        "==WARNING== Something.",
        '"ID","Kernel Name","gpu__time_duration.sum","sm__throughput.avg.pct_of_peak_sustained_elapsed"',
        '"","","ns","%"',
        '"0","k<int, 2>","1,000","10"',
        '"1","k<int, 2>","3000","50"',
        '"2","untimed","n/a","5"',
    ]
    (tmp_path / "page").write_text("\n".join(rows))
    (tmp_path / "report.ncu-rep").write_bytes(MADE_UP["ncu-rep"])
    lacking = stand_in_install(tmp_path, "cat page", "ncu", units="other")
    assert verdict(finish("ncu", tmp_path, ["kernels"], install=lacking)) == ["warning option_unsupported"]
    # The option's earlier name.
    install = stand_in_install(tmp_path, '[ "$4" = --units ] && cat page', "ncu", units="units")
    assert verdict(finish("ncu", tmp_path, ["kernels"], install=install)) == ["warning no_durations"]
    (row,) = summary_in(tmp_path)["kernels"]
    figures = [row[key] for key in ("name", "count", "min_ns", "max_ns", "compute_percent", "occupancy_percent")]
    assert figures == ["k<int, 2>", 2, 1000, 3000, 40, None]


def test_ndld_passes_on_its_figures_though_one_provider_did_not_load(tmp_path):
    (tmp_path / "model.onnx").touch()
    printed = subprocess.check_output([str(CHECKOUT / "tests/stand_ins/ndld-prof"), str(tmp_path / "model.onnx")])
    complaint = b"libc.so.6: version `GLIBC_2.38' not found (required by /t/libonnxruntime_providers_cuda.so)\n"
    (tmp_path / "output.log").write_bytes(complaint + printed)
    assert verdict(finish("ndld", tmp_path, ["latency"])) == ["warning glibc_too_old"]
    assert summary_in(tmp_path)["latency"]["median_ns"] == 1250000
    (tmp_path / "output.log").write_bytes(complaint)
    assert verdict(finish("ndld", tmp_path, ["latency"])) == ["error glibc_too_old", "error no_latency"]


def test_recorded_ndld_output(samples, tmp_path):
    shutil.copyfile(str(samples / "ndld/orin-mnist.txt"), str(tmp_path / "output.log"))
    assert finish("ndld", tmp_path, ["latency"]) == []
    latency = summary_in(tmp_path)["latency"]
    assert [latency[key + "_ns"] for key in ("median", "min", "max", "gpu_median")] == [110560, 101820, 145060, 105780]
    assert (len(latency["layers"]), latency["layers"][3]) == (6, {"name": "Pooling160", "time_ns": 18800})
    assert latency["metrics_percent"]["SMs Active"] == 22.9


def failing(error):
    def fail(*_):
        raise error

    return fail


def test_a_bug_in_the_analysis_is_called_one_and_the_export_is_kept(tmp_path, monkeypatch, provoked_bugs):
    write_export(tmp_path / "report.sqlite", CUPTI_ACTIVITY_KIND_GRAPH_TRACE=[gpu_work(0, 9, 1)])
    monkeypatch.setattr(export, "analyse_gpu", failing(KeyError("steady")))
    assert verdict(finish("nsys", tmp_path, ["cuda"])) == ["error internal_error"]
    assert (tmp_path / "report.slim.sqlite.gz").is_file()


@pytest.mark.parametrize("error", [sqlite3.OperationalError("database or disk is full"), OSError(errno.ENOSPC, "full")])
def test_a_full_disk_on_the_controller_does_not_become_the_results_failure(tmp_path, monkeypatch, error):
    write_export(tmp_path / "report.sqlite", CUPTI_ACTIVITY_KIND_GRAPH_TRACE=[gpu_work(0, 9, 1)])
    monkeypatch.setattr(export, "analyse_gpu", failing(error))
    with pytest.raises((Refusal, OSError), match="full"):
        finish("nsys", tmp_path, ["cuda"])
