"""Bandwidth, layers and rules from ncu's CSV. The NVTX column is constructed: no TensorRT run under ncu is at hand."""

import csv
import io

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._tools.ncu.command import METRICS
from ansible_collections.boardlab.nsight.plugins.plugin_utils._analysis.ncu.kernels import read_kernels

RANGES = "thread Domain:Push/Pop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"


def stack(*names):
    return "4242  " + "  ".join(f'"{name}:none:none:none:none:none:none"' for name in names) + " "


def raw_page(*launches):
    fields = ("duration", "compute_percent", "dram_read", "dram_written", "sectors_read", "sectors_written")
    metrics = {field: metric for metric, field in METRICS.items()}
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(["ID", RANGES, "Kernel Name", *(metrics[field] for field in fields)])
    writer.writerow(["", "", "", "ns", "%", "byte", "byte", "sector", "sector"])
    writer.writerows([number, *launch] for number, launch in enumerate(launches))
    return text.getvalue()


@pytest.fixture(params=["a job", "inspect"])
def layers_of(request, inspect, tmp_path):
    def read(text):
        if request.param == "inspect":
            return inspect(text).summary.layers
        (tmp_path / "page.csv").write_text(text)
        return list(read_kernels(str(tmp_path / "page.csv")).layers.rows())

    return read


def test_each_layer_gets_its_time_utilisation_and_bytes(layers_of):
    enqueue = "TensorRT:ExecutionContext::enqueue"
    conv, fused = stack(enqueue, "TensorRT:/conv:0 + Relu"), stack(enqueue, "TensorRT:{Node}", "myelin-exec:fc")
    inference = [
        (conv, "im2col", 1000, 20, 0, 0, 1000, 500),
        (conv, "gemm", 3000, 80, 0, 0, 2000, 500),
        (fused, "myl", 500, 10, 0, 0, 10, 0),
    ]
    layers = layers_of(raw_page((stack("TensorRT:building"), "gemm", 9000, 1, 0, 0, 1, 1), *inference * 2))
    fields = ("name", "count", "gpu_busy_ns", "compute_percent", "bytes_read", "bytes_written", "bytes_per_s")
    assert [[row[field] for field in fields] for row in layers] == [
        ["/conv:0 + Relu", 2, 8000, 65, 192000, 64000, 32e9],
        ["{Node}", 2, 1000, 10, 640, 0, 64e7],
    ]


@pytest.mark.parametrize(
    ("counters", "read"), [((700, 300, 1, 1), 700), ((0, 0, 2, 1), 64), ((0, 0, "n/a", "n/a"), None)]
)
def test_tegras_false_zeros_are_never_data(inspect, counters, read):
    (row,) = inspect(raw_page(("", "gemm", 1000, 20, *counters))).summary.tables["kernels"]
    assert row["bytes_read"] == read


def test_launch_19_of_the_orin_moves_86_46_gb_a_second(inspect, samples):
    lines = (samples / "ncu-csv/orin-raw.csv").read_text().splitlines()
    page = "\n".join(line for line in lines if line.startswith(('"ID"', '"",', '"19",')))
    (row,) = inspect(page).summary.tables["kernels"]
    assert (row["bytes_read"], row["bytes_written"], row["total_ns"]) == (32 * 65781, 32 * 65549, 48608)
    assert round(row["bytes_per_s"] / 1e9, 2) == 86.46


def test_the_orins_rules_without_those_about_missing_metrics(inspect, samples):
    summary = inspect(samples / "ncu-csv/orin-details.csv").summary
    assert summary.advice[0]["kernel"] == summary.tables["kernels"][0]["name"]
    assert {item["speedup_scope"] for item in summary.advice} == {"global", "local", None}
    assert "dram__" in (samples / "ncu-csv/orin-details.csv").read_text()
    assert not [item for item in summary.advice if "could not be found" in item["message"]]
